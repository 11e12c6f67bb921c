// Files that esbuild bundles as text.
declare module "*.sql" {
  const text: string;
  export default text;
}

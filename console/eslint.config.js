import typescript from "typescript-eslint";

export default [
  ...typescript.configs.strict,
  {
    rules: {
      // What users name, describe and store must stay text.
      "no-restricted-syntax": [
        "error",
        "JSXAttribute[name.name='dangerouslySetInnerHTML']",
        "MemberExpression[property.name=/^(innerHTML|outerHTML|insertAdjacentHTML)$/]",
      ],
    },
  },
];

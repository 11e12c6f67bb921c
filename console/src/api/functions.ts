// The parts of the Cloud Functions API that the console uses.
import { unzipSync, zipSync } from "fflate";
import { get, pathOf, post, send, upload, url } from "./http";

export interface CloudFunction {
  name: string;
  state: string;
  updateTime?: string;
  url?: string;
  buildConfig: { runtime: string; entryPoint: string };
  eventTrigger?: { eventType: string; eventFilters?: { value: string }[] };
  stateMessages?: { message: string }[];
}

/** Each file's path and bytes. */
export type Files = Record<string, Uint8Array>;

interface Operation {
  name: string;
  done?: boolean;
  error?: { message: string };
}

export const functionsPath = (project: string, region: string) =>
  url`/v2/projects/${project}/locations/${region}/functions`;
export const functionPath = (project: string, region: string, id: string) =>
  functionsPath(project, region) + url`/${id}`;

/** Waits for the operation, and throws if it fails. */
export async function settle(operation: Operation) {
  while (!operation.done) {
    await new Promise((resolve) => setTimeout(resolve, 300));
    operation = await get<Operation>(`/v2/${operation.name}`);
  }
  if (operation.error) throw new Error(operation.error.message);
}

export async function downloadSource(path: string): Promise<Files> {
  const { downloadUrl } = await post<{ downloadUrl: string }>(`${path}:generateDownloadUrl`);
  const archive = await (await send("GET", pathOf(downloadUrl))).arrayBuffer();
  return unzipSync(new Uint8Array(archive), { filter: ({ name }) => !name.endsWith("/") });
}

/** Returns what a function's `buildConfig.source` is then to be. */
export async function uploadSource(collection: string, files: Files) {
  const { uploadUrl, storageSource } = await post<{ uploadUrl: string; storageSource: object }>(
    `${collection}:generateUploadUrl`,
  );
  await upload(
    "PUT",
    pathOf(uploadUrl),
    new Blob([zipSync(files).slice()], { type: "application/zip" }),
  );
  return { storageSource };
}

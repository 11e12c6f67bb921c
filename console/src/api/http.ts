// Calls to the server that served this page, as the signed-in member.
import { Store } from "../store";

/** Keeps any /t/TOKEN that stands before /console. */
const BASE = location.pathname.replace(/\/console\/$/, "");

/** Empty for a local visit, which the server takes as its owner's. */
export const token = new Store(sessionStorage.getItem("tarn.token") ?? "");
token.subscribe(() => sessionStorage.setItem("tarn.token", token.value));

export class ApiError extends Error {
  constructor(
    public status: number,
    body: string,
  ) {
    super(
      messageOf(body) ?? (status ? `The server answered ${status}` : "Cannot reach the server"),
    );
  }
}

function messageOf(body: string): string | undefined {
  try {
    return JSON.parse(body).error.message;
  } catch {
    return undefined;
  }
}

/** A template tag that escapes each value as one part of a URL. */
export const url = (text: TemplateStringsArray, ...values: (string | number)[]) =>
  String.raw(text, ...values.map(encodeURIComponent));

const credentials = (): Record<string, string> =>
  token.value ? { Authorization: `Bearer ${token.value}` } : {};

export async function send(method: string, path: string, body?: object) {
  const response = await fetch(BASE + path, {
    method,
    headers: { ...credentials(), "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  }).catch(() => Promise.reject(new ApiError(0, "")));
  if (!response.ok) throw new ApiError(response.status, await response.text());
  return response;
}

export async function call<T>(method: string, path: string, body?: object): Promise<T> {
  return JSON.parse((await (await send(method, path, body)).text()) || "{}");
}

export const get = <T>(path: string) => call<T>("GET", path);
export const post = <T>(path: string, body: object = {}) => call<T>("POST", path, body);

/** The pages of a list, to its end. */
export async function pages<Page>(path: string): Promise<Page[]> {
  const all: Page[] = [];
  let next: string | undefined = "";
  do {
    const query: string = next && (path.includes("?") ? "&" : "?") + url`pageToken=${next}`;
    const page = await get<Page & { nextPageToken?: string }>(path + query);
    all.push(page);
    next = page.nextPageToken;
  } while (next);
  return all;
}

/** The items under `key` on every page of a list. */
export const list = async <T>(path: string, key: string) =>
  (await pages<Record<string, T[] | undefined>>(path)).flatMap((page) => page[key] ?? []);

/** The path of a URL that the server gave, whichever of its addresses that starts with. */
export function pathOf(address: string) {
  const { pathname, search } = new URL(address);
  return pathname.replace(/^\/t\/[^/]+/, "") + search;
}

/** Sends a file. XMLHttpRequest reports progress, which fetch does not. */
export function upload(
  method: string,
  path: string,
  data: Blob,
  progress?: (part: number) => void,
) {
  return new Promise<void>((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, BASE + path);
    for (const header of Object.entries(credentials())) request.setRequestHeader(...header);
    request.upload.onprogress = (event) => progress?.(event.loaded / event.total);
    request.onloadend = () =>
      request.status >= 200 && request.status < 300
        ? resolve()
        : reject(new ApiError(request.status, request.responseText));
    request.send(data);
  });
}

/** Hands `parts` to the browser to save. They are never given a type that it would display. */
export function saveFile(name: string, parts: BlobPart[]) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}

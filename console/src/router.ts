// Every view has a URL: #/PROJECT/VIEW/ARGUMENT...
import { Store } from "./store";

const read = () => location.hash.split("/").slice(1).map(decode);

function decode(part: string) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export const route = new Store(read());
addEventListener("hashchange", () => route.set(read()));

export const href = (...parts: string[]) => `#/${parts.map(encodeURIComponent).join("/")}`;

/** Changes the view at once, where the browser would wait for its next event. */
export function go(...parts: string[]) {
  location.assign(href(...parts));
  route.set(read());
}

export const redirect = (...parts: string[]) => location.replace(href(...parts));

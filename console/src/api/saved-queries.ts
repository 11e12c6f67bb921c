// Saved queries. As in BigQuery Studio, each is a Dataform repository with one file.
import { strFromU8, strToU8 } from "fflate";
import { lastPart, locationOf, randomId } from "../format";
import { get, list, post, url } from "./http";

export interface SavedQuery {
  name: string;
  displayName?: string;
  labels?: Record<string, string>;
}

export interface Commit {
  commitSha: string;
  commitTime: string;
  author: { emailAddress: string };
}

const FILE = "content.sql";
const ASSET_LABEL = "single-file-asset-type";
const REGION = "us-central1";

export const savedQueryName = (project: string, region: string, id: string) =>
  url`projects/${project}/locations/${region}/repositories/${id}`;
const collection = (project: string, region: string) =>
  url`/v1/projects/${project}/locations/${region}/repositories`;
export const savedQueryPath = (name: string) => `/v1/${name}`;

/** Its address in the console, after the project. */
export const addressOf = (name: string) => ["saved", locationOf(name), lastPart(name)];

export async function listSavedQueries(project: string) {
  const all = await list<SavedQuery>(collection(project, "-"), "repositories");
  return all
    .filter(({ labels }) => labels?.[ASSET_LABEL] === "sql")
    .sort((a, b) => (a.displayName ?? "").localeCompare(b.displayName ?? ""));
}

export const createSavedQuery = (project: string, displayName: string) =>
  post<SavedQuery>(`${collection(project, REGION)}?repositoryId=${randomId()}`, {
    displayName,
    labels: { [ASSET_LABEL]: "sql" },
    setAuthenticatedUserAdmin: true,
  });

/** Newest first. */
export async function listCommits(name: string, most: number) {
  const history = await get<{ commits?: Commit[] }>(
    `${savedQueryPath(name)}:fetchHistory?pageSize=${most}`,
  );
  return history.commits ?? [];
}

export async function readSql(name: string, commit: string) {
  const { contents } = await get<{ contents: string }>(
    `${savedQueryPath(name)}:readFile?path=${FILE}&commitSha=${commit}`,
  );
  return strFromU8(strToU8(atob(contents), true));
}

/** Returns the new commit. Fails with 412 if there has been another since `after`. */
export async function commitSql(name: string, sql: string, after?: string) {
  const { member } = await get<{ member: string }>("/tarn/v1/caller");
  const email = member.replace(/^\w+:/, "");
  const { commitSha } = await post<Commit>(`${savedQueryPath(name)}:commit`, {
    commitMetadata: { author: { name: email, emailAddress: email } },
    fileOperations: { [FILE]: { writeFile: { contents: btoa(strFromU8(strToU8(sql), true)) } } },
    requiredHeadCommitSha: after,
  });
  return commitSha;
}

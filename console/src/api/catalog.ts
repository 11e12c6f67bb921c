// What a project holds, for the explorer and for completion.
import { type Dataset, type Routine, type Table, datasetPath, projectPath } from "./bigquery";
import { list, url } from "./http";
import { type Pipeline, listPipelines } from "./pipelines";
import { type SavedQuery, listSavedQueries } from "./saved-queries";

export interface DatasetContents {
  id: string;
  location: string;
  tables: Table[];
  routines: Routine[];
}

export interface Bucket {
  name: string;
  location: string;
  storageClass: string;
  timeCreated: string;
}

export interface Catalog {
  datasets: DatasetContents[];
  buckets: Bucket[];
  savedQueries: SavedQuery[];
  pipelines: Pipeline[];
}

export const listBuckets = (project: string) =>
  list<Bucket>(url`/storage/v1/b?project=${project}`, "items");

export const listTables = (project: string, dataset: string) =>
  list<Table>(`${datasetPath(project, dataset)}/tables?maxResults=1000`, "tables");

/** A member who may list datasets may still be refused what is in one, or the rest. */
const orNone = <T>(items: Promise<T[]>) => items.catch((): T[] => []);

async function contentsOf(project: string, dataset: Dataset): Promise<DatasetContents> {
  const id = dataset.datasetReference.datasetId;
  const [tables, routines] = await Promise.all([
    orNone(listTables(project, id)),
    orNone(list<Routine>(`${datasetPath(project, id)}/routines`, "routines")),
  ]);
  return { id, location: dataset.location, tables, routines };
}

export async function loadCatalog(project: string): Promise<Catalog> {
  const buckets = orNone(listBuckets(project));
  const savedQueries = orNone(listSavedQueries(project));
  const pipelines = orNone(listPipelines(project));
  const datasets = await list<Dataset>(`${projectPath(project)}/datasets`, "datasets");
  return {
    datasets: await Promise.all(datasets.map((dataset) => contentsOf(project, dataset))),
    buckets: await buckets,
    savedQueries: await savedQueries,
    pipelines: await pipelines,
  };
}

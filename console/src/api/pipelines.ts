// Tarn's API for pipelines.
import type { Field, Job } from "./bigquery";
import { list, post, url } from "./http";

export interface Step {
  op: string;
  column?: string;
  columns?: string[];
  expression?: string;
  to?: string;
}

/** The settings of each kind of node. */
export interface Settings {
  source: { table?: string; filter?: string; query?: string };
  transform: { steps?: Step[] };
  join: { type?: string; on?: { left?: string; right?: string }[] };
  aggregate: {
    groupBy?: string[];
    measures?: { name?: string; function?: string; column?: string }[];
  };
  sink: {
    table?: string;
    mode?: string;
    keys?: string[];
    partitionBy?: string;
    clusterBy?: string[];
  };
}

export type Kind = keyof Settings;

/** It has the settings of exactly one kind. */
export interface PipelineNode extends Partial<Settings> {
  name: string;
  inputs?: string[];
  position?: [number, number];
}

export interface Pipeline {
  name: string;
  etag: string;
  description?: string;
  updateTime?: string;
  nodes?: PipelineNode[];
}

export interface Compilation {
  /** A node has neither a schema nor an error if one before it is at fault. */
  nodes: { name: string; schema?: { fields: Field[] }; error?: string }[];
  script?: string;
  error?: string;
}

export const pipelinesPath = (project: string) => url`/tarn/v1/projects/${project}/pipelines`;
export const pipelinePath = (project: string, id: string) => pipelinesPath(project) + url`/${id}`;

export const listPipelines = (project: string) =>
  list<Pipeline>(pipelinesPath(project), "pipelines");

export const compile = (project: string, name: string, nodes: PipelineNode[]) =>
  post<Compilation>(`${pipelinesPath(project)}:compile`, { name, nodes });

export const startPreview = (project: string, nodes: PipelineNode[], node: string) =>
  post<Job>(pipelinesPath(project) + url`:preview?node=${node}`, { nodes });

/** The id of the pipeline that `sql` was compiled from, if it was. */
export const pipelineOf = (sql = "") => /^-- Pipeline "(.+)"\n/.exec(sql)?.[1];

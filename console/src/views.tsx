// The page that an address names.
import { IamPage } from "./admin/iam";
import { LogsPage } from "./admin/logs";
import type { Catalog } from "./api/catalog";
import { savedQueryName } from "./api/saved-queries";
import { DeployPage } from "./automation/function-editor";
import { FunctionPage, FunctionsPage } from "./automation/functions";
import { SchedulePage, SchedulesPage } from "./automation/schedules";
import { DataflowJobPage } from "./engines/dataflow";
import { WorkloadPage } from "./engines/dataproc";
import { EnginesPage } from "./engines/engines-page";
import { JobsPage } from "./jobs/jobs-page";
import { JobPage } from "./jobs/results";
import { PipelinePage } from "./pipelines/pipeline-page";
import { PipelinesPage } from "./pipelines/pipelines-page";
import { BucketPage, BucketsPage } from "./storage/buckets";
import type { Loading } from "./store";
import { Home } from "./studio/home";
import { QueryPage } from "./studio/query-page";
import { DatasetPage, RoutinePage } from "./tables/dataset-page";
import { TablePage } from "./tables/table-page";
import { Empty } from "./ui/parts";

interface ViewProps {
  project: string;
  view: string;
  rest: string[];
  catalog: Loading<Catalog>;
}

export function View({
  project,
  view,
  rest: [first = "", second = "", third],
  catalog,
}: ViewProps) {
  switch (view) {
    case "":
      return <Home project={project} catalog={catalog} />;
    case "query":
      return <QueryPage project={project} id={first} catalog={catalog.value} />;
    case "saved":
      return (
        <QueryPage
          project={project}
          id={savedQueryName(project, first, second)}
          catalog={catalog.value}
        />
      );
    case "pipelines":
      return <PipelinesPage project={project} />;
    case "pipeline":
      return <PipelinePage project={project} id={first} catalog={catalog.value} />;
    case "dataset":
      return <DatasetPage project={project} id={first} />;
    case "table":
      return (
        <TablePage
          reference={{ projectId: project, datasetId: first, tableId: second }}
          tab={third}
        />
      );
    case "routine":
      return <RoutinePage project={project} dataset={first} id={second} />;
    case "jobs":
      return <JobsPage project={project} tab={first || undefined} catalog={catalog} />;
    case "job":
      return (
        <JobPage
          key={second}
          reference={{ projectId: project, location: first, jobId: second }}
          tab={third}
        />
      );
    case "buckets":
      return <BucketsPage project={project} />;
    case "bucket":
      return (
        <BucketPage project={project} bucket={first} prefix={second} catalog={catalog.value} />
      );
    case "schedules":
      return <SchedulesPage project={project} />;
    case "schedule":
      return <SchedulePage project={project} location={first} id={second} />;
    case "functions":
      return <FunctionsPage project={project} />;
    case "deploy":
      return <DeployPage project={project} region={first} id={second} catalog={catalog} />;
    case "function":
      return <FunctionPage project={project} region={first} id={second} />;
    case "engines":
      return <EnginesPage project={project} tab={first || undefined} />;
    case "dataflow":
      return <DataflowJobPage project={project} id={first} />;
    case "dataproc":
      return <WorkloadPage project={project} uuid={first} />;
    case "iam":
      return <IamPage project={project} catalog={catalog.value} />;
    case "logs":
      return <LogsPage project={project} filter={first} />;
    default:
      return <Empty title="There is no such page" />;
  }
}

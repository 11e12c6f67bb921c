// The engines around the warehouse, a tab for each.
import { AddressTabs, Page } from "../ui/parts";
import { Environments } from "./composer";
import { DataflowJobs } from "./dataflow";
import { Dataproc } from "./dataproc";

const TABS = { dataproc: "Dataproc", dataflow: "Dataflow", composer: "Composer" };

export function EnginesPage({ project, tab = "dataproc" }: { project: string; tab?: string }) {
  return (
    <Page title="Engines">
      <AddressTabs labels={TABS} current={tab} under={[project, "engines"]} />
      {tab === "dataproc" && <Dataproc project={project} />}
      {tab === "dataflow" && <DataflowJobs project={project} />}
      {tab === "composer" && <Environments project={project} />}
    </Page>
  );
}

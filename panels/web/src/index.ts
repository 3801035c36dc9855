import { registerComponent, registerOperator } from "./app";
import { JobCards, showJob } from "./jobs";
import { Panel } from "./panel";

registerComponent("EigenlensPanel", Panel);
registerOperator("show_job", showJob, JobCards);

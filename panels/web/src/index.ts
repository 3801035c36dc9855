import { registerComponent, registerOperator } from "./app";
import { JobCards, showJob } from "./jobs";
import { Page } from "./page";

registerComponent("EigenlensPage", Page);
registerOperator("show_job", showJob, JobCards);

import { render } from "preact";
import { Shell } from "./shell";
import { refresh } from "./store";
import "@xyflow/react/base.css";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/data.css";
import "./styles/pipelines.css";

// Much is changed from a terminal, while the console is in the background.
addEventListener("focus", refresh);

render(<Shell />, document.body);

import { render } from "preact";
import { Shell } from "./shell";
import { refresh } from "./store";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/data.css";

// Much is changed from a terminal, while the console is in the background.
addEventListener("focus", refresh);

render(<Shell />, document.body);

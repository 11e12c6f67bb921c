// The files that a new function begins with.
import { strToU8 } from "fflate";
import type { Files } from "../api/functions";

const PYTHON_EVENT = `import functions_framework


@functions_framework.cloud_event
def main(event):
    print(f"{event.data['name']} arrived in {event.data['bucket']}")
`;
const PYTHON_HTTP = `import functions_framework


@functions_framework.http
def main(request):
    return f"Hello, {request.args.get('name', 'walker')}"
`;
const NODE_EVENT = `const functions = require("@google-cloud/functions-framework");

functions.cloudEvent("main", ({ data }) => {
  console.log(\`\${data.name} arrived in \${data.bucket}\`);
});
`;
const NODE_HTTP = `const functions = require("@google-cloud/functions-framework");

functions.http("main", (request, response) => {
  response.send(\`Hello, \${request.query.name ?? "walker"}\`);
});
`;

export function starterFiles(runtime: string, http: boolean): Files {
  return runtime.startsWith("python")
    ? { "main.py": strToU8(http ? PYTHON_HTTP : PYTHON_EVENT), "requirements.txt": strToU8("") }
    : {
        "index.js": strToU8(http ? NODE_HTTP : NODE_EVENT),
        "package.json": strToU8('{\n  "dependencies": {}\n}\n'),
      };
}

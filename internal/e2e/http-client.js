// Calls each tool named on the command line, after the URL, through the
// TypeScript SDK's HTTP client, and prints a line for each.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [url, ...tools] = process.argv.slice(2);
const client = new Client({ name: "e2e", version: "1" });
await client.connect(new StreamableHTTPClientTransport(new URL(url)));
for (const name of tools) {
  console.log(await client.callTool({ name, arguments: {} }).then(JSON.stringify, String));
}
await client.close();

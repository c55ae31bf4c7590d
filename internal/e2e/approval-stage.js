// The real parts around the approval page: an SDK client, the gate, the
// filesystem server and `mcp-audit serve`. MCP_AUDIT_BINARY is the built program.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const BINARY = process.env.MCP_AUDIT_BINARY ?? "mcp-audit";
const FILESYSTEM = fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-filesystem/dist/index.js"));

/**
 * @param {string} root
 * @param {object} approver
 */
function contractFor(root, approver) {
  const tool = { primitive: "tool", effect: "write", path_arguments: ["/path"] };
  return {
    format: 2,
    protocol_versions: ["2025-11-25", "2026-07-28"],
    host_id: "laptop",
    client_id: "docs-agent",
    server_id: "files",
    transport: "stdio",
    approvers: [approver],
    paths: { roots: [root], base: root },
    capabilities: [
      { ...tool, name: "write_file" },
      { ...tool, name: "create_directory", approval_mode: "signed" },
      { ...tool, name: "read_text_file", effect: "read", paths: { outside: "ask" } },
    ],
  };
}

export class Stage {
  dir = realpathSync(mkdtempSync(join(tmpdir(), "mcp-audit-page-")));
  root = join(this.dir, "project");
  client = new Client({ name: "docs-agent", version: "1" });
  /** @type {import("node:child_process").ChildProcess | undefined} */
  server;

  /** @param {string[]} flags for the gate */
  async startGate(...flags) {
    mkdirSync(this.root);
    const approver = execFileSync(BINARY, ["keygen", "-o", "key.jwk", "--kid", "desk"], { cwd: this.dir, stdio: "pipe", encoding: "utf8" });
    writeFileSync(join(this.dir, "contract.json"), JSON.stringify(contractFor(this.root, JSON.parse(approver))));
    const args = ["proxy", "-c", "contract.json", "--state", "state.db", "--log", "log.jsonl", ...flags, "--", process.execPath, FILESYSTEM, this.dir];
    await this.client.connect(new StdioClientTransport({ command: BINARY, args, cwd: this.dir, stderr: "ignore" }));
  }

  /**
   * Starts `serve` and returns the page's address.
   * @param {string[]} flags
   * @returns {Promise<string>}
   */
  async serve(...flags) {
    const args = ["serve", "-c", "contract.json", "--state", "state.db", ...flags];
    const server = spawn(BINARY, args, { cwd: this.dir, stdio: ["ignore", "pipe", "ignore"] });
    this.server = server;
    for await (const url of createInterface(server.stdout)) return url;
    throw new Error("serve printed no address");
  }

  async stopServing() {
    if (this.server?.kill()) await once(this.server, "exit");
  }

  /**
   * Calls a tool and returns the text of the result.
   * @param {string} name
   * @param {Record<string, unknown>} args
   * @param {AbortSignal} [signal]
   */
  async call(name, args, signal) {
    const { content } = await this.client.callTool({ name, arguments: args }, undefined, { signal });
    return /** @type {{text: string}[]} */ (content)[0].text;
  }

  async close() {
    await Promise.all([this.client.close(), this.stopServing()]);
    rmSync(this.dir, { recursive: true });
  }
}

/** The server's process, and the settings that it is given. */

import { homedir } from "node:os";
import * as vscode from "vscode";
import { DidChangeConfigurationNotification, LanguageClient } from "vscode-languageclient/node";
import { locateServer } from "./locate";
import type { Status } from "./protocol";
import { serverSettings } from "./settings";

export class Server {
  client: LanguageClient | undefined;
  readonly log = vscode.window.createOutputChannel("tileglass", { log: true });
  private readonly statuses = new vscode.EventEmitter<Status>();
  readonly onStatus = this.statuses.event;
  private turn = Promise.resolve();

  /** Restarts that overlap take their turns. */
  restart(): Promise<void> {
    this.turn = this.turn
      .then(() => this.stop())
      .then(() => this.start())
      .catch((error: unknown) => this.log.error(String(error)));
    return this.turn;
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    if (client?.isRunning()) await client.dispose();
  }

  settingsChanged(): void {
    if (this.client?.isRunning()) {
      void this.client.sendNotification(DidChangeConfigurationNotification.type, { settings: null });
    }
  }

  private async start(): Promise<void> {
    const command = await locateServer();
    if (!command) return;
    this.log.info(`starting ${command}`);
    const client = new LanguageClient(
      "tileglass",
      { command, args: ["serve"], options: { cwd: homedir() } },
      {
        documentSelector: [
          ...["file", "untitled", "vscode-notebook-cell"].map((scheme) => ({ scheme, language: "python" })),
          { scheme: "file", language: "mlir" },
        ],
        outputChannel: this.log,
        middleware: {
          workspace: {
            configuration: ({ items }) =>
              Promise.all(items.map(({ scopeUri }) => serverSettings(scopeUri ? vscode.Uri.parse(scopeUri) : undefined))),
          },
        },
      },
    );
    client.onNotification("tileglass/status", (status: Status) => this.statuses.fire(status));
    this.client = client;
    await client.start();
  }
}

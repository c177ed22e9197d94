/** IR as read-only documents beside the source. A document's URI holds the request that makes it. */

import * as vscode from "vscode";
import { ask, cursor, type IrRequest, type IrView, type Refusal, type Selection } from "./protocol";
import type { Server } from "./server";

export const SCHEME = "tileglass";
const REFRESH_DELAY_MS = 200;

export interface Shown {
  request: IrRequest;
  view: IrView;
}

export class IrViews implements vscode.TextDocumentContentProvider {
  private readonly changes = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changes.event;
  private readonly shown = new Map<string, Shown>();
  private readonly timers = new Map<string, NodeJS.Timeout>();

  constructor(private readonly server: Server) {}

  get(document: vscode.TextDocument): Shown | undefined {
    return this.shown.get(document.uri.toString());
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const request = JSON.parse(uri.query) as IrRequest;
    const client = this.server.client;
    const view = client?.isRunning()
      ? await client.sendRequest<IrView | Refusal>("tileglass/ir", request)
      : { problem: "the server is not running" };
    if ("problem" in view) {
      this.shown.delete(uri.toString());
      return `// ${view.problem}`;
    }
    this.shown.set(uri.toString(), { request, view });
    return view.text;
  }

  /** Asks again for the IR of a source file, once its changes pause. */
  refresh(source: string): void {
    clearTimeout(this.timers.get(source));
    const fire = () => {
      this.timers.delete(source);
      for (const { uri } of vscode.workspace.textDocuments) {
        if (uri.scheme === SCHEME && (JSON.parse(uri.query) as IrRequest).uri === source) this.changes.fire(uri);
      }
    };
    this.timers.set(source, setTimeout(fire, REFRESH_DELAY_MS));
  }

  forget(document: vscode.TextDocument): void {
    // Changing a document's language also reports it as closed.
    if (document.isClosed) this.shown.delete(document.uri.toString());
  }

  async show(request: IrRequest | undefined = cursor()): Promise<void> {
    const document = request && (await this.open(request));
    if (!document) return;
    const beside = vscode.window.visibleTextEditors.find((editor) => editor.document.uri.scheme === SCHEME);
    const viewColumn = beside?.viewColumn ?? vscode.ViewColumn.Beside;
    await vscode.window.showTextDocument(document, { viewColumn, preserveFocus: true, preview: true });
  }

  async diff(): Promise<void> {
    const request = this.current()?.request ?? cursor();
    const before = request && (await this.open({ ...request, previous: true }));
    const after = before && (await this.open(request));
    if (!after) return;
    const title = `${after.uri.path.slice(1)}: previous build ↔ this build`;
    const viewColumn = this.editor()?.viewColumn ?? vscode.ViewColumn.Beside;
    await vscode.commands.executeCommand("vscode.diff", before.uri, after.uri, title, { viewColumn });
  }

  /** Offers one list of the current view's choices, and shows the IR for the one that is picked. */
  async choose(key: Exclude<keyof Selection, "kernel">): Promise<void> {
    if (!this.current()) await this.show();
    const current = this.current();
    if (!current) return;
    const { request, view } = current;
    const labels = { stage: view.stages, target: view.targets, config: view.configs }[key];
    const items = labels.map((label, index) => {
      const value = key === "config" ? index : label;
      return { label, value, description: value === view.selection[key] ? "shown" : undefined };
    });
    const placeHolder = items.length > 1 ? `The ${key} to show` : `There is no other ${key} to show`;
    const picked = await vscode.window.showQuickPick(items, { placeHolder });
    if (picked) await this.show({ ...request, [key]: picked.value });
  }

  private editor(): vscode.TextEditor | undefined {
    const editors = [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors];
    return editors.find((editor) => editor && this.get(editor.document) && !this.get(editor.document)?.request.previous);
  }

  private current(): Shown | undefined {
    const editor = this.editor();
    return editor && this.get(editor.document);
  }

  private async open(wanted: IrRequest): Promise<vscode.TextDocument | undefined> {
    const view = await ask<IrView>(this.server.client, "tileglass/ir", wanted);
    if (!view) return undefined;
    const { stage, target, config } = view.selection;
    const request: IrRequest = { uri: wanted.uri, ...view.selection, previous: wanted.previous };
    const name = [view.name, target, config ? `config${String(config + 1)}` : "", stage ?? "model"].filter(Boolean);
    const uri = vscode.Uri.from({ scheme: SCHEME, path: `/${name.join(".")}`, query: JSON.stringify(request) });
    const document = await vscode.workspace.openTextDocument(uri);
    return vscode.languages.setTextDocumentLanguage(document, ["mlir", "llvm"].includes(view.syntax) ? "mlir" : "ptx");
  }
}

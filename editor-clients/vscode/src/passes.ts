/** A kernel's passes as a list, each opening a diff of the IR before and after it. */

import * as vscode from "vscode";
import { ask, cursor, type Selection } from "./protocol";
import type { Server } from "./server";

export const PASS_SCHEME = "tileglass-pass";
const METHOD = "tileglass/passes";

interface Pass {
  number: number;
  name: string;
  changed: boolean;
  status: string;
  notes: string[];
}

export class Passes implements vscode.TextDocumentContentProvider {
  private readonly texts = new Map<string, string>();
  private shown = 0;

  constructor(private readonly server: Server) {}

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.texts.get(uri.toString()) ?? "";
  }

  forget(document: vscode.TextDocument): void {
    this.texts.delete(document.uri.toString());
  }

  async show(onlyLine: boolean): Promise<void> {
    const place = cursor();
    const params = { ...place, only_line: onlyLine };
    const listed = place && (await ask<{ selection: Selection; passes: Pass[] }>(this.server.client, METHOD, params));
    if (!listed) return;
    const items = listed.passes.map((pass) => ({
      label: `$(${pass.status !== "ok" ? "error" : pass.changed ? "circle-filled" : "blank"}) ${pass.name}`,
      description: pass.status !== "ok" ? pass.status : pass.changed ? "changed" : undefined,
      detail: pass.notes.join("; ") || undefined,
      pass,
    }));
    const placeHolder = items.length ? "The pass to show the diff of" : "No pass changed this line";
    const pass = (await vscode.window.showQuickPick(items, { placeHolder, matchOnDescription: true }))?.pass;
    const request = { uri: place.uri, ...listed.selection, number: pass?.number };
    const sides = pass && (await ask<{ before: string; after: string }>(this.server.client, METHOD, request));
    if (!sides) return;
    const [before, after] = [this.keep("before", sides.before), this.keep("after", sides.after)];
    const title = `${String(pass.number + 1)} ${pass.name}: before ↔ after`;
    await vscode.commands.executeCommand("vscode.diff", before, after, title, { viewColumn: vscode.ViewColumn.Beside });
  }

  private keep(side: string, text: string): vscode.Uri {
    const uri = vscode.Uri.from({ scheme: PASS_SCHEME, path: `/${String(this.shown++)}/${side}.mlir` });
    this.texts.set(uri.toString(), text);
    return uri;
  }
}

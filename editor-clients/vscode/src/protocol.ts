/** tileglass's own messages. Lines count from 0. */

import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";

export interface Selection {
  kernel?: string;
  stage?: string | null;
  target?: string | null;
  config?: number;
}

/** Without a `kernel`, it is the kernel at `line`. */
export interface IrRequest extends Selection {
  uri: string;
  line?: number;
  previous?: boolean;
}

export interface IrView {
  selection: Selection;
  name: string;
  text: string;
  syntax: string;
  /** For each line of `text`, the source lines that it came from. */
  origins: number[][];
  stages: string[];
  targets: string[];
  configs: string[];
}

export interface Status {
  uri: string;
  kernels: { line: number; lines: number; title: string; target: string | null }[];
}

export interface Refusal {
  problem: string;
}

/** The answer to a request; undefined once the user has been told why there is none. */
export async function ask<T extends object>(
  client: LanguageClient | undefined,
  method: string,
  params: object,
): Promise<T | undefined> {
  const answer = client?.isRunning()
    ? await client.sendRequest<T | Refusal>(method, params)
    : { problem: "the server is not running" };
  if ("problem" in answer) {
    void vscode.window.showInformationMessage(`tileglass: ${answer.problem}`);
    return undefined;
  }
  return answer;
}

/** The cursor in the active Python editor. */
export function cursor(): { uri: string; line: number } | undefined {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.languageId !== "python") {
    void vscode.window.showInformationMessage("tileglass: put the cursor in a kernel first");
    return undefined;
  }
  return { uri: editor.document.uri.toString(), line: editor.selection.active.line };
}

/** Finds the server: the setting, then the Python environment, then PATH. */

import { existsSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import { selectedInterpreter } from "./python";

const PROGRAM = process.platform === "win32" ? "tileglass.exe" : "tileglass";
const INSTALL = "uv tool install .";

export async function locateServer(): Promise<string | undefined> {
  const configured = vscode.workspace.getConfiguration("tileglass").get<string>("path");
  const found = (configured ? [expand(configured)] : await candidates()).find((file) => existsSync(file));
  if (!found) void explain(configured);
  return found;
}

function expand(given: string): string {
  const base = vscode.workspace.isTrusted ? vscode.workspace.workspaceFolders?.[0]?.uri.fsPath : undefined;
  return path.resolve(base ?? homedir(), given.replace(/^~(?=[/\\])/, homedir()));
}

async function candidates(): Promise<string[]> {
  const interpreter = await selectedInterpreter(vscode.workspace.workspaceFolders?.[0]?.uri);
  const folders = [
    ...(interpreter ? [path.dirname(interpreter)] : []),
    ...(process.env.VIRTUAL_ENV ? [path.join(process.env.VIRTUAL_ENV, "bin")] : []),
    ...(process.env.PATH ?? "").split(path.delimiter),
    // Where uv and pipx put programs; a desktop session often lacks it on PATH.
    path.join(homedir(), ".local", "bin"),
  ];
  const isOurs = (folder: string) =>
    vscode.workspace.isTrusted || !vscode.workspace.getWorkspaceFolder(vscode.Uri.file(folder));
  return folders.filter((folder) => path.isAbsolute(folder) && isOurs(folder)).map((f) => path.join(f, PROGRAM));
}

async function explain(configured: string | undefined): Promise<void> {
  const cause = configured ? "the file that tileglass.path names does not exist" : "the server was not found";
  const choice = await vscode.window.showWarningMessage(
    `tileglass: ${cause}. To install it, run "${INSTALL}" in a clone of the tileglass repository.`,
    "Copy Command",
    "Try Again",
  );
  if (choice === "Copy Command") await vscode.env.clipboard.writeText(INSTALL);
  if (choice === "Try Again") await vscode.commands.executeCommand("tileglass.restart");
}

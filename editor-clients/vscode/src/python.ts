/** The interpreter that the Python extension has selected, if that extension is installed. */

import * as vscode from "vscode";

interface Environments {
  getActiveEnvironmentPath(resource?: vscode.Uri): { path: string };
  resolveEnvironment(environment: { path: string }): Promise<{ executable: { uri?: vscode.Uri } } | undefined>;
  onDidChangeActiveEnvironmentPath: vscode.Event<unknown>;
}

async function environments(): Promise<Environments | undefined> {
  // Resolving an environment starts its interpreter, which may be the project's.
  if (!vscode.workspace.isTrusted) return undefined;
  const extension = vscode.extensions.getExtension<{ environments?: Environments }>("ms-python.python");
  return (await extension?.activate())?.environments;
}

export async function selectedInterpreter(resource?: vscode.Uri): Promise<string | undefined> {
  try {
    const api = await environments();
    return (await api?.resolveEnvironment(api.getActiveEnvironmentPath(resource)))?.executable.uri?.fsPath;
  } catch {
    // A Python extension that fails is no reason for tileglass to.
    return undefined;
  }
}

export async function onInterpreterChange(listener: () => void): Promise<vscode.Disposable | undefined> {
  return (await environments().catch(() => undefined))?.onDidChangeActiveEnvironmentPath(listener);
}

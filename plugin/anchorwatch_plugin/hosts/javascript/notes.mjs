// Small files for what must be known even when Python cannot be reached.
import { mkdirSync, renameSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'

export const leaveNote = (name, fields) => write(fileURLToPath(new URL(name, import.meta.url)), fields)
export const spool = (name, fields) => write(join(storeHome(), 'run', 'spool', name), fields)

function storeHome() {
  const { ANCHORWATCH_HOME, XDG_DATA_HOME, LOCALAPPDATA } = process.env
  if (ANCHORWATCH_HOME) return resolve(ANCHORWATCH_HOME.replace(/^~(?=\/)/, homedir()))
  const usual = { darwin: join(homedir(), 'Library', 'Application Support'), win32: LOCALAPPDATA }[process.platform]
  return join(XDG_DATA_HOME || usual || join(homedir(), '.local', 'share'), 'anchorwatch')
}

function write(path, fields) {
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
    writeFileSync(`${path}.${process.pid}.tmp`, JSON.stringify({ schemaVersion: 1, ...fields }), { mode: 0o600 })
    renameSync(`${path}.${process.pid}.tmp`, path)
    return true
  } catch {
    // The agent must not fail over this, and a server that comes back records its own restart as a gap.
    return false
  }
}

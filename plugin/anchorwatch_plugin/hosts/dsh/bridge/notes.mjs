// Small files beside the bridge, for what must be known even when Python cannot be reached. notes.py reads them.
import { writeFileSync } from 'node:fs'

export function leaveNote(name, fields) {
  try {
    writeFileSync(new URL(name, import.meta.url), JSON.stringify({ schemaVersion: 1, ...fields }), { mode: 0o600 })
  } catch {
    // The agent must not fail over this, and a server that comes back records its own restart as a gap.
  }
}

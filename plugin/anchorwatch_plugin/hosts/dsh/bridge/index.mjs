// anchorwatch's plugin for DeepSeek Harness. It forwards what happens to the Python server and applies the answers.
import { readFileSync } from 'node:fs'
import { applyActions } from './actions.mjs'
import { AgentLink } from './agents.mjs'
import { applyEpochs } from './epochs.mjs'
import { applyLedger } from './ledger.mjs'
import { isTurnedOff } from './link.mjs'
import { leaveNote } from './notes.mjs'
import { applySessions } from './sessions.mjs'

export const name = 'anchorwatch'
export const inject = ['tools', 'sessions', 'loader']

export async function apply(ctx, config) {
  if (isTurnedOff()) return
  const link = new AgentLink(ctx, config.python)
  ctx.effect(() => () => link.close())
  applySessions(ctx, link)
  applyActions(ctx, link)
  applyLedger(ctx, link)
  await applyEpochs(ctx, link)
  const problem = await link.start()
  leaveNote('loaded.json', { at: Date.now(), version: versionOf(ctx), problem })
}

function versionOf(ctx) {
  try {
    return JSON.parse(readFileSync(ctx.get('profileContext').installAnchor, 'utf8')).version
  } catch {
    return undefined // `doctor` then says that the version is unknown.
  }
}

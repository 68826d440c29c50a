// anchorwatch's plugin for DeepSeek Harness. It forwards what happens to the Python server and applies the answers.
import { readFileSync } from 'node:fs'
import { applyActions } from './actions.mjs'
import { applyEpochs } from './epochs.mjs'
import { applyLedger } from './ledger.mjs'
import { Link } from './link.mjs'
import { leaveNote } from './notes.mjs'
import { applySessions } from './sessions.mjs'

export const name = 'anchorwatch'
export const inject = ['tools', 'sessions', 'loader']

export async function apply(ctx, config) {
  if (!['', '0'].includes(process.env.ANCHORWATCH_OFF ?? '')) return
  const link = new Link(config.python, agent => ({
    workspace: agent.session.header.cwd ?? process.cwd(),
    pid: process.pid,
    argv: process.argv.slice(2),
    cwd: process.cwd(),
    profile: ctx.get('profileContext')?.name,
    app: ['headless', 'web'].find(app => ctx.get(`${app}Startup`)),
  }))
  ctx.effect(() => () => link.close())
  applySessions(ctx, link)
  applyActions(ctx, link)
  applyLedger(ctx, link)
  await applyEpochs(ctx, link)
  const problem = await link.start()
  if (problem) console.error(`anchorwatch: not supervising, because ${problem}.`)
  leaveNote('loaded.json', { at: Date.now(), version: versionOf(ctx), problem })
}

function versionOf(ctx) {
  try {
    return JSON.parse(readFileSync(ctx.get('profileContext').installAnchor, 'utf8')).version
  } catch {
    return undefined // `doctor` then says that the version is unknown.
  }
}

// Stands in for the browser: plays sessions through the web profile's own controller, then stops DSH.
import { randomUUID } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'

export const inject = ['sessionController', 'agentPresets', 'agents', 'loader']

export function apply(ctx, { sessions, report }) {
  play(ctx, sessions).catch(error => ({ error: error.stack })).then(result => {
    writeFileSync(report, JSON.stringify(result))
    process.kill(process.pid, 'SIGTERM')
  })
}

async function play(ctx, sessions) {
  await sleep(0)
  await ctx.loader.await()
  const signal = new AbortController().signal
  for (const { id, preset, switchTo, prompts } of sessions) {
    await ctx.sessionController.create({ sessionId: id, cwd: process.cwd(), agentPreset: preset })
    const agent = ctx.agents.get(id)
    if (switchTo) await ctx.agentPresets.select(agent, switchTo)
    for (const text of prompts) {
      if (text === '/compact') await ctx.agentPresets.serviceFor(agent, 'compaction').compactNow(agent, signal)
      else await ctx.sessionController.prompt({ sessionId: id, requestId: randomUUID(), content: [{ type: 'text', text }] }, signal)
      await agent.whenIdle()
    }
  }
  return { presets: await ctx.agentPresets.list() }
}

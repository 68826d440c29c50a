// opencode's hooks and events, passed to the server. A fault in here must never stop the agent.
import { setTimeout as sleep } from 'node:timers/promises'
import { isTurnedOff } from './link.mjs'
import { Sessions } from './sessions.mjs'

const LONG_RETRY_MS = 60_000
const COMPACTION_PATIENCE_MS = 10_000
const PAID_FOR = /^session\.(step|compaction)\.(ended|failed)$/
const textOf = content => typeof content === 'string' ? content : (content ?? []).map(part => part.text ?? '').join('\n')
const text = words => ({ type: 'text', text: words })

export const plugin = python => ({
  id: 'anchorwatch',
  async setup(ctx) {
    if (isTurnedOff()) return
    const sessions = new Sessions(ctx, python)
    const tools = await sessions.start()
    await ctx.tool.transform(editor => tools.forEach(tool => editor.add(ledgerTool(sessions, tool))))
    await followCalls(ctx, sessions, tools.map(tool => tool.name))
    await followTurns(ctx, sessions)
    followEvents(ctx, sessions).catch(() => {}) // The stream breaks off when opencode closes.
    return () => sessions.close()
  },
})

function ledgerTool(sessions, { name, description, parameters }) {
  return {
    name, description, input: parameters, options: { codemode: false },
    async execute(args, { sessionID, signal }) {
      const answer = await sessions.ask(sessionID, 'opencode.tool', { name, args }, { slow: true, signal })
      if (answer.text === undefined) throw new Error(answer.refusal ?? 'anchorwatch is not recording this session.')
      return { content: answer.text }
    },
  }
}

async function followCalls(ctx, sessions, ownTools) {
  await ctx.tool.hook('execute.before', async ({ sessionID, id, tool, input }) => {
    if (ownTools.includes(tool)) return
    const { denial } = await sessions.ask(sessionID, 'opencode.pre', { call: id, tool, args: input }, { slow: true })
    if (denial) throw new Error(denial)
  })
  await ctx.tool.hook('execute.after', async call => {
    if (ownTools.includes(call.tool)) return
    const { exit, status, shellID, output } = call.result?.output ?? {}
    const running = call.tool === 'shell' && status === 'running'
    if (running) sessions.jobs.set(shellID, call)
    const { feedback } = await sessions.ask(call.sessionID, 'opencode.post', {
      call: call.id, error: call.error?.message, running,
      ...call.tool === 'shell' && { exitCode: exit, output: output ?? '' },
    })
    if (feedback && call.error) call.error.message += `\n\n${feedback}`
    else if (feedback) call.result = { ...call.result, content: [...partsOf(call.result.content), text(feedback)] }
  })
}

const partsOf = content => typeof content === 'string' ? [text(content)] : content ?? []

async function followTurns(ctx, sessions) {
  await ctx.session.hook('prompt', async ({ sessionID, messageID, prompt }) => {
    if (!await sessions.isRoot(sessionID)) return void sessions.ask(sessionID, 'agent.start', { task: prompt.text })
    await sessions.ask(sessionID, 'opencode.prompt', { text: prompt.text.replace(/\n$/, ''), message: messageID })
  })
  await ctx.session.hook('compaction', async ({ sessionID }) => {
    sessions.compacting.set(sessionID, Promise.withResolvers())
  })
  // opencode keeps only its summary, so the handoff goes in after that, in every request until the next compaction.
  await ctx.session.hook('context', async ({ sessionID, messages, model }) => {
    await sessions.noteModel(sessionID, model)
    const compacting = sessions.compacting.get(sessionID)
    if (compacting) await Promise.race([compacting.promise, sleep(COMPACTION_PATIENCE_MS, 0, { ref: false })])
    sessions.compacting.delete(sessionID)
    const handoff = await ctx.storage.get(`handoff/${sessionID}`).catch(() => {})
    if (handoff) messages.splice(1, 0, { role: 'user', content: [text(handoff)] })
  })
  await ctx.session.hook('retry', async retry => {
    if (!retry.decision.retry || retry.decision.delay < LONG_RETRY_MS) return
    // `anchorwatch run` does its own waiting, within the operator's limits.
    if (process.env.ANCHORWATCH_RUN) retry.decision = { retry: false }
    else if (await sessions.isRoot(retry.sessionID)) await sessions.ask(retry.sessionID, 'opencode.interrupted', { error: retry.error })
  })
  await ctx.session.hook('experimental.idle', async ({ sessionID }) => {
    if (!await sessions.isRoot(sessionID)) return
    const last = (await ctx.session.context({ sessionID }).catch(() => [])).findLast(each => each.type === 'assistant')
    const message = textOf(last?.content?.filter(part => part.type === 'text'))
    const { feedback } = await sessions.ask(sessionID, 'opencode.stopping', { message }, { slow: true })
    if (feedback) await sessions.tell(sessionID, feedback)
  })
}

async function followEvents(ctx, sessions) {
  for await (const { type, data } of ctx.event.subscribe()) {
    const id = data?.sessionID
    if (type === 'shell.exited' && sessions.jobs.has(data.id)) {
      const call = sessions.jobs.get(data.id)
      sessions.jobs.delete(data.id)
      sessions.ask(call.sessionID, 'opencode.job_ended', { call: call.id })
    }
    if (!sessions.knows(id)) continue // Another folder's.
    if (data.tokens && PAID_FOR.test(type)) {
      sessions.ask(id, 'opencode.used', { tokens: data.tokens, cost: data.cost, model: sessions.models.get(id)?.id })
    }
    if (type === 'session.text.ended' && data.text) sessions.ask(id, 'agent.message', { text: data.text })
    if (type === 'permission.asked') sessions.ask(id, 'opencode.waiting', { tool: '', reason: `opencode asks for permission: ${data.action}` })
    if (type === 'permission.replied') sessions.ask(id, 'opencode.answered', {})
    if (type === 'session.tool.failed') sessions.ask(id, 'opencode.post', { call: data.id, error: data.error?.message ?? '', interrupted: true })
    if (type === 'session.compaction.ended') compacted(ctx, sessions, id, data)
    if (type === 'session.compaction.failed') sessions.compacting.get(id)?.resolve()
    if (type === 'session.execution.failed') sessions.ask(id, 'opencode.interrupted', { error: data.error })
    if (type === 'session.execution.interrupted') sessions.ask(id, 'opencode.interrupted', { byPerson: data.reason === 'user' })
    if (type === 'session.revert.committed') sessions.ask(id, 'opencode.reverted', { message: data.to })
    if (type === 'session.moved' && data.location.directory !== ctx.location.directory) sessions.leave(id)
    if (type === 'session.deleted') sessions.end(id)
  }
}

async function compacted(ctx, sessions, id, { text: summary, reason }) {
  const { handoff } = await sessions.ask(id, 'opencode.compacted', { summary, trigger: reason })
  await ctx.storage.set(`handoff/${id}`, handoff ?? '').catch(() => {})
  sessions.compacting.get(id)?.resolve()
}

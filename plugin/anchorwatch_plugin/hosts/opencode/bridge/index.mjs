// opencode's hooks and events, passed to the server. A fault in here must never stop the agent.
import { setTimeout as sleep } from 'node:timers/promises'
import { Link } from './link.mjs'

const LONG_RETRY_MS = 60_000
const COMPACTION_PATIENCE_MS = 10_000
const textOf = content => typeof content === 'string' ? content : (content ?? []).map(part => part.text ?? '').join('\n')
const text = words => ({ type: 'text', text: words })

export const plugin = python => ({
  id: 'anchorwatch',
  async setup(ctx) {
    if (!['', '0'].includes(process.env.ANCHORWATCH_OFF ?? '')) return
    const link = new Link(ctx, python)
    const tools = await link.start()
    await ctx.tool.transform(editor => tools.forEach(tool => editor.add(ledgerTool(link, tool))))
    await followCalls(ctx, link, tools.map(tool => tool.name))
    await followTurns(ctx, link)
    followEvents(ctx, link).catch(() => {}) // The stream breaks off when opencode closes.
    return () => link.close()
  },
})

function ledgerTool(link, { name, description, parameters }) {
  return {
    name, description, input: parameters, options: { codemode: false },
    async execute(args, { sessionID, signal }) {
      const answer = await link.ask(sessionID, 'opencode.tool', { name, args }, { slow: true, signal })
      if (answer.text === undefined) throw new Error(answer.refusal ?? 'anchorwatch is not recording this session.')
      return { content: answer.text }
    },
  }
}

async function followCalls(ctx, link, ownTools) {
  await ctx.tool.hook('execute.before', async ({ sessionID, id, tool, input }) => {
    if (ownTools.includes(tool)) return
    const { denial } = await link.ask(sessionID, 'opencode.pre', { call: id, tool, args: input }, { slow: true })
    if (denial) throw new Error(denial)
  })
  await ctx.tool.hook('execute.after', async call => {
    if (ownTools.includes(call.tool)) return
    const { exit, status, shellID, output } = call.result?.output ?? {}
    const running = call.tool === 'shell' && status === 'running'
    if (running) link.jobs.set(shellID, call)
    const { feedback } = await link.ask(call.sessionID, 'opencode.post', {
      call: call.id, error: call.error?.message, running,
      ...call.tool === 'shell' && { exitCode: exit, output: output ?? '' },
    })
    if (feedback && call.error) call.error.message += `\n\n${feedback}`
    else if (feedback) call.result = { ...call.result, content: [...partsOf(call.result.content), text(feedback)] }
  })
}

const partsOf = content => typeof content === 'string' ? [text(content)] : content ?? []

async function followTurns(ctx, link) {
  await ctx.session.hook('prompt', async ({ sessionID, prompt }) => {
    if (await link.isRoot(sessionID)) await link.ask(sessionID, 'session.prompt', { text: prompt.text.replace(/\n$/, '') })
  })
  await ctx.session.hook('compaction', async ({ sessionID }) => {
    link.compacting.set(sessionID, Promise.withResolvers())
  })
  // opencode keeps only its summary, so the handoff goes in after that, in every request until the next compaction.
  await ctx.session.hook('context', async ({ sessionID, messages, model }) => {
    await link.noteModel(sessionID, model)
    const compacting = link.compacting.get(sessionID)
    if (compacting) await Promise.race([compacting.promise, sleep(COMPACTION_PATIENCE_MS, 0, { ref: false })])
    link.compacting.delete(sessionID)
    const handoff = await ctx.storage.get(`handoff/${sessionID}`).catch(() => {})
    if (handoff) messages.splice(1, 0, { role: 'user', content: [text(handoff)] })
  })
  await ctx.session.hook('retry', async retry => {
    if (!retry.decision.retry || retry.decision.delay < LONG_RETRY_MS) return
    // `anchorwatch run` does its own waiting, within the operator's limits.
    if (process.env.ANCHORWATCH_RUN) retry.decision = { retry: false }
    else if (await link.isRoot(retry.sessionID)) await link.ask(retry.sessionID, 'opencode.interrupted', { error: retry.error })
  })
  await ctx.session.hook('experimental.idle', async ({ sessionID }) => {
    if (!await link.isRoot(sessionID)) return
    const last = (await ctx.session.context({ sessionID }).catch(() => [])).findLast(each => each.type === 'assistant')
    const message = textOf(last?.content?.filter(part => part.type === 'text'))
    const { feedback } = await link.ask(sessionID, 'opencode.stopping', { message }, { slow: true })
    if (feedback) await link.tell(sessionID, feedback)
  })
}

async function followEvents(ctx, link) {
  for await (const { type, data } of ctx.event.subscribe()) {
    const id = data?.sessionID
    if (type === 'shell.exited' && link.jobs.has(data.id)) {
      const call = link.jobs.get(data.id)
      link.jobs.delete(data.id)
      link.ask(call.sessionID, 'opencode.job_ended', { call: call.id })
    }
    if (!link.knows(id)) continue // Another folder's.
    if (data.tokens && ['session.step.ended', 'session.compaction.ended'].includes(type)) {
      link.ask(id, 'opencode.used', { tokens: data.tokens, cost: data.cost, model: link.models.get(id)?.id })
    }
    if (type === 'permission.asked') link.ask(id, 'opencode.waiting', { reason: `opencode asks for permission: ${data.action}` })
    if (type === 'permission.replied') link.ask(id, 'opencode.answered', {})
    if (type === 'session.tool.failed') link.ask(id, 'opencode.post', { call: data.id, error: data.error?.message ?? '', interrupted: true })
    if (type === 'session.compaction.ended') compacted(ctx, link, id, data)
    if (type === 'session.compaction.failed') link.compacting.get(id)?.resolve()
    if (type === 'session.execution.failed') link.ask(id, 'opencode.interrupted', { error: data.error })
    if (type === 'session.execution.interrupted') link.ask(id, 'opencode.interrupted', { byPerson: data.reason === 'user' })
    if (type === 'session.deleted') link.end(id)
  }
}

async function compacted(ctx, link, id, { text: summary, reason }) {
  const { handoff } = await link.ask(id, 'opencode.compacted', { summary, trigger: reason })
  await ctx.storage.set(`handoff/${id}`, handoff ?? '').catch(() => {})
  link.compacting.get(id)?.resolve()
}

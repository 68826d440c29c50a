// A session's life: its start, prompts, turns and end.
import { providersOf } from './ledger.mjs'
import { note, textOf } from './agents.mjs'

export function applySessions(ctx, link) {
  const turns = new WeakMap() // DSH session -> the turn in progress
  const briefed = new WeakSet() // the subagents whose task we have passed on

  ctx.on('agent/created', async ({ agent }) => { await link.opened(agent) })

  // The web profile loads a newly installed plugin while it runs, after its agents were created.
  ctx.on('agent/pre-step', async ({ agent }, next) => {
    await link.opened(agent)
    return next()
  })

  ctx.on('agent/disposed', ({ agent }) => {
    if (link.rootAgent(agent.id) === agent) link.end(agent.id)
  })

  ctx.on('agent/turn-stopping', async ({ agent, signal }) => {
    const turn = turns.get(agent.session)
    if (!turn) return
    const params = { session: agent.id, message: turn.message, providers: providersOf(ctx) }
    const answer = await link.ask('dsh.stopping', params, { slow: true, signal })
    if (answer?.feedback) agent.steer(note(answer.feedback))
  })

  ctx.on('session/event', (dshSession, { type, data }) => {
    if (data?.usage && ['assistant/message', 'compaction/summary'].includes(type)) {
      link.ask('dsh.used', {
        ...link.identify(dshSession), usage: data.usage, byVerifier: link.isVerifier(dshSession),
        model: dshSession.requestHeader()?.config.model, window: dshSession.requestContext()?.contextWindow,
      })
    }
    if (link.isVerifier(dshSession)) return
    const { session, agent } = link.identify(dshSession)
    if (type === 'approval/asked') {
      link.ask('dsh.waiting', { session, tool: data.toolName, reason: `DSH asks whether ${data.toolName} may run. ${data.reason ?? ''}` })
    }
    if (type === 'approval/decided') link.ask('dsh.answered', { session })
    const said = type === 'assistant/message' && textOf(data.message.content)
    if (said) link.ask('agent.message', { session, agent, text: said })
    if (agent && type === 'user/message' && !briefed.has(dshSession)) {
      briefed.add(dshSession)
      link.ask('agent.start', { session, agent, task: textOf(data.content) })
    }
    if (agent) return
    switch (type) {
      case 'turn/start':
        turns.set(dshSession, {})
        break
      case 'user/message':
        if (data.source.kind === 'user') link.ask('session.prompt', { session, text: textOf(data.content) })
        break
      case 'assistant/message':
        if (turns.has(dshSession)) turns.get(dshSession).message = textOf(data.message.content)
        break
      case 'request/header':
      case 'sandbox/mode':
        link.ask('dsh.launch', { session, ...launchOf(dshSession) })
        break
      case 'turn/end':
        turns.delete(dshSession)
        if (data.reason?.kind !== 'completed') {
          const { kind, error } = data.reason ?? {}
          const byPerson = kind === 'aborted' && Boolean(ctx.get('webStartup'))
          link.ask('dsh.interrupted', { session, reason: error?.message ?? kind, error, byPerson })
        }
    }
  })
}

function launchOf(dshSession) {
  const latest = type => dshSession.snapshotEvents().findLast(event => event.type === type)?.data
  const { provider, model } = latest('request/header')?.header.config ?? {}
  return { provider, model, permission: latest('sandbox/mode')?.mode }
}

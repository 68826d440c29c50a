// The ledger's tools, and the fresh child that verifies a claim.
import { textOf } from './link.mjs'

export function applyLedger(ctx, link) {
  const episodes = new Map() // child id -> { tools, stop }

  link.listeners.hello = ({ tools }) => {
    for (const tool of tools.filter(each => !link.ownTools.includes(each.name))) {
      link.ownTools.push(tool.name)
      ctx.tools.register({
        ...tool,
        output: { schema: { type: 'string' }, render: (_args, text) => [{ type: 'text', text }] },
        execute: (args, exec) => answer(tool.name, args, exec),
      })
    }
  }
  link.listeners['dsh.spawn'] = async params => {
    const report = await verify(params).catch(error => ({ problem: String(error?.message ?? error) }))
    link.ask('dsh.report', { child: params.child, ...report })
  }
  link.listeners['dsh.dismiss'] = ({ child }) => episodes.get(child)?.stop.abort()
  link.listeners.death = () => episodes.forEach(({ stop }) => stop.abort())

  ctx.on('agent/created', async ({ agent }) => {
    const episode = episodes.get(agent.id)
    if (episode) {
      // DSH ignores a request's toolFilter. Hiding covers inherited tools; the guard also stops the child's own.
      agent.ctx.tools.guard(({ name }) => episode.tools.includes(name) ? undefined : 'a verifier can only read')
      agent.ctx.tools.restrict({ allow: episode.tools.filter(name => agent.ctx.tools.get(name, agent)) })
    } else if (!await link.opened(agent) && link.isDisabled(agent) && link.ownTools.length) {
      agent.ctx.tools.restrict({ deny: link.ownTools })
    }
  })

  // The agent under review can edit AGENTS.md and the skills, so they are no instructions for its verifier.
  ctx.on('agent/pre-step', async ({ agent }, next) => {
    const decision = await next()
    if (!link.isVerifier(agent) || decision.kind !== 'enter') return decision
    const isEditable = ({ source }) => ['agent-instructions', 'skill-catalog'].includes(source.kind)
    return { ...decision, messages: decision.messages.filter(message => !isEditable(message)) }
  }, { prepend: true })

  async function answer(name, args, { agent, signal }) {
    const params = { session: link.identify(agent).session, name, args, providers: providersOf(ctx) }
    const { result, error } = await link.request('dsh.tool', params, { slow: true, signal })
    if (result?.text !== undefined) return result.text
    throw new Error(result?.refusal ?? `anchorwatch could not answer (${error?.message ?? 'it is off'}). Nothing was certified.`)
  }

  async function verify({ session, child, provider, prompt, tools, workspace }) {
    const stop = new AbortController()
    episodes.set(child, { tools, stop })
    link.verifiers.add(child)
    let run
    try {
      const request = { parent: link.rootAgent(session), cwd: workspace, prompt: [{ type: 'text', text: prompt }] }
      const activation = { provider, childId: child, label: 'verifier', delivery: 'caller', signal: stop.signal, request }
      run = await ctx.get('subagents').startActivation(activation)
      const stopped = new Promise(resolve => stop.signal.addEventListener('abort', () => resolve({ stopReason: 'aborted' })))
      const { output, stopReason } = stop.signal.aborted ? { stopReason: 'aborted' } : await Promise.race([run.result, stopped])
      return { stopReason, text: textOf(output) }
    } finally {
      await run?.dispose()
      episodes.delete(child)
      link.verifiers.delete(child)
    }
  }
}

/** Whether each subagent provider starts its child without the parent's conversation. */
export function providersOf(ctx) {
  const subagents = ctx.get('subagents')
  const present = ['spawn', 'fork'].filter(name => subagents?.getProvider(name))
  return Object.fromEntries(present.map(name => [name, subagents.getProvider(name).inheritsParentContext === false]))
}

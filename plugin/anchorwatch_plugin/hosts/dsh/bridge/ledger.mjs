// The ledger's tools, and the fresh child that verifies a claim.
import { textOf } from './agents.mjs'
import { confineVerifiers } from './verifier.mjs'

export function applyLedger(ctx, link) {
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
  link.listeners['dsh.dismiss'] = ({ child }) => link.verifiers.get(child)?.abort()
  link.listeners.death = () => link.verifiers.forEach(stop => stop.abort())

  confineVerifiers(ctx, agent => link.isVerifier(agent))

  ctx.on('agent/created', async ({ agent }) => {
    if (!await link.opened(agent) && link.isDisabled(link.identify(agent).session) && link.ownTools.length) {
      agent.ctx.tools.restrict({ deny: link.ownTools })
    }
  })

  async function answer(name, args, { agent, signal }) {
    const params = { session: link.identify(agent).session, name, args, providers: providersOf(ctx) }
    const { result, error } = await link.request('dsh.tool', params, { slow: true, signal })
    if (result?.text !== undefined) return result.text
    throw new Error(result?.refusal ?? `anchorwatch could not answer (${error?.message ?? 'it is off'}). Nothing was certified.`)
  }

  async function verify({ session, child, provider, prompt, workspace }) {
    const stop = new AbortController()
    link.verifiers.set(child, stop)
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

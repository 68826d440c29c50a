// Epochs. DSH compacts as it always does; the server says what follows, and this applies it.
import { Gate, personaOf } from './epoch-gate.mjs'
import { HANDOFF, hasBegun, pendingCompaction, providerOf, taskOf, visibleHandoff, visibleHistory } from './epoch-log.mjs'
import { note, textOf } from './agents.mjs'

export async function applyEpochs(ctx, link) {
  // By DSH session: {persona, tools} as DSH composed it, then {plan, gate} if the server follows its epochs.
  const states = new WeakMap()

  const isLeftAlone = ({ session }) => session.header.origin === 'subagent'
    && (link.isVerifier(session) || ctx.get('subagents')?.getProvider(providerOf(session))?.inheritsParentContext !== false)

  // At the first step and not at creation, because a blank session's preset can still be changed.
  async function open(agent, assembly) {
    const own = { persona: personaOf(assembly), tools: assembly.tools.map(tool => tool.name) }
    const state = { own }
    states.set(agent.session, state)
    if (isLeftAlone(agent)) return state
    const parent = ctx.get('agents')?.get(agent.session.header.parentSession)
    state.plan = await link.ask('dsh.epoch.open', {
      ...link.identify(agent), own, parent: states.get(parent?.session)?.own,
      preset: ctx.get('agentPresets')?.composedPreset(agent.ctx), platform: process.platform,
    })
    state.unanswered = !state.plan
    if (state.plan?.gate) {
      const gate = new Gate(agent, state.plan.gate)
      try {
        await gate.mount(ctx)
        state.gate = gate
      } catch (error) {
        await failed(agent, 'mount the bootstrap tools', error)
      }
    }
    return state
  }

  const failed = (agent, task, error) => link.ask('dsh.epoch.failed', { ...link.identify(agent), task, error: String(error) })

  ctx.on('system-prompt/assemble', async (_assembly, context, next) => {
    const assembly = await next()
    const { agent } = context
    if (!agent) return assembly
    if (states.has(agent.session)) return states.get(agent.session).gate?.assemble(assembly) ?? assembly
    if (!hasBegun(agent.session)) return assembly
    const { gate } = await open(agent, assembly)
    if (!gate) return assembly
    await ctx.get('systemPrompt').assemble(context) // Again, with the tools that were just mounted.
    return gate.step
  }, { prepend: true })

  ctx.on('agent/pre-step', async ({ agent }, next) => {
    const state = states.get(agent.session)
    if (state?.plan?.refusal) throw new Error(state.plan.refusal)
    const decision = await next() // Compaction under pressure happens in here.
    return state?.gate && decision.kind === 'enter' ? state.gate.enter(decision) : decision
  }, { prepend: true })

  ctx.on('agent/request', async ({ agent, signal }, next) => {
    const state = states.get(agent.session)
    try {
      if (state?.plan || state?.unanswered) await handOff(agent, state, signal)
    } catch (error) {
      await failed(agent, 'apply the handoff', error)
    }
    return next()
  })

  async function handOff(agent, state, signal) {
    const { session } = agent
    const pending = pendingCompaction(session)
    if (!pending) return
    state.gate?.close()
    await ctx.sessions.flush(session) // No epoch may be recorded for a compaction that a crash could still undo.
    const history = visibleHistory(session)
    const messages = state.gate && history.map(event => session.deriveEventMessage(event)).filter(Boolean)
    const ids = link.identify(agent)
    const answer = await link.ask('dsh.epoch.begin', {
      ...ids, ...pending, summary: textOf(pending.summary), messages, room: roomOf(agent, state),
      task: ids.agent && textOf(taskOf(session)?.content), cwd: ctx.get('workingDirectory')?.get(session),
    }, { signal })
    if (!answer?.content.length) return
    const replaced = answer.replace ? history : [visibleHandoff(session)].filter(Boolean)
    const seqs = replaced.map(event => event.seq)
    session.append('user/message', { ...note('', HANDOFF), content: answer.content }, seqs.length
      ? { surfaceOp: { op: 'replace', startSeq: seqs[0], endSeq: seqs.at(-1) }, sourceEventSeqs: seqs }
      : { surfaceOp: 'append' })
  }

  function roomOf(agent, state) {
    const { session } = agent
    const { config, tools } = session.requestHeader() ?? {}
    const compaction = ctx.get('agentPresets')?.serviceFor(agent, 'compaction') ?? ctx.get('compaction')
    return {
      request: config, policy: compaction?.config, window: session.requestContext()?.contextWindow,
      toolChars: JSON.stringify(tools ?? []).length, tokensBefore: state.tokensBefore,
      tokensKept: ctx.get('tokenMeter')?.measure(session).surfaceTokens,
    }
  }

  ctx.on('session/event', (session, { type, data }) => {
    const state = states.get(session)
    if (state?.unanswered && type === 'turn/start') states.delete(session)
    if (!state?.plan) return
    if (type === 'compaction/start') state.tokensBefore ??= ctx.get('tokenMeter')?.measure(session).totalTokens
    if (type !== 'assistant/message') return
    state.tokensBefore = undefined
    const { config, tools = [] } = session.requestHeader()
    link.ask('dsh.epoch.reply', {
      ...link.identify(session), model: config.model, usage: data.usage,
      gated: state.gate?.isPair(tools) ?? false,
      firstCall: data.message.content.find(block => block.type === 'tool-call')?.name,
      reasoning: data.message.content.filter(block => block.type === 'reasoning').map(block => block.text).join('\n'),
    })
  })

  await offerPresets(ctx, link)
}

/** Each A/B preset is this profile's own standard preset under another name. */
async function offerPresets(ctx, link) {
  const standard = [...ctx.loader.entries()].find(entry => entry.options.id === 'preset-standard')?.options.config
  if (!standard) return
  // Asked out here: DSH waits for a plugin to load, but not for what it injects, and a session may open at once.
  const { presets = [] } = await link.ask('dsh.epoch.presets', {}) ?? {}
  ctx.inject(['agentPresets'], async scope => {
    const registering = presets.map(preset => scope.agentPresets.register({ ...preset, plugins: standard.plugins }))
    for (const unregister of await Promise.all(registering)) scope.effect(() => unregister)
  })
}

// What a verifier may do. Loaded as a plugin of its own, it makes every agent of that DSH a verifier.
const READ_ONLY_TOOLS = ['read', 'read_image', 'glob', 'grep']
// The agent under review can edit AGENTS.md and the skills, so they are no instructions for its verifier.
const EDITABLE_SOURCES = ['agent-instructions', 'skill-catalog']

export const inject = ['tools']

export function apply(ctx) {
  confineVerifiers(ctx, () => true)
}

export function confineVerifiers(ctx, isVerifier) {
  ctx.on('agent/created', async ({ agent }) => {
    if (!isVerifier(agent)) return
    // DSH ignores a request's toolFilter. Hiding covers inherited tools; the guard also stops the agent's own.
    agent.ctx.tools.guard(({ name }) => READ_ONLY_TOOLS.includes(name) ? undefined : 'a verifier can only read')
    agent.ctx.tools.restrict({ allow: READ_ONLY_TOOLS.filter(name => agent.ctx.tools.get(name, agent)) })
  })

  ctx.on('agent/pre-step', async ({ agent }, next) => {
    const decision = await next()
    if (!isVerifier(agent) || decision.kind !== 'enter') return decision
    return { ...decision, messages: decision.messages.filter(({ source }) => !EDITABLE_SOURCES.includes(source.kind)) }
  }, { prepend: true })
}

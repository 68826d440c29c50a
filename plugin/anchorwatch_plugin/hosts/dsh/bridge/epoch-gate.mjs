// The re-anchored agent's surface: Minimal's system prompt, and two tools until the epoch's first call.
import { isGated, taskOf } from './epoch-log.mjs'
import { mountTools } from './epoch-shell.mjs'

const PERSONA_PREFIX = 'deployment:persona-prefix'

export const personaOf = ({ sections, variables }) => sections
  .filter(({ name, text }) => name.startsWith('deployment:persona-') && text)
  .map(({ text }) => text.replace(/\{\{(\w+)\}\}/g, (written, name) => variables[name] ?? written))
  .join('\n\n')

export class Gate {
  #agent
  #plan
  /** The assembly of the step in hand. DSH reads its tools again for each attempt. */
  step
  /** The full catalog, held still from promotion to the next compaction. */
  #catalog

  constructor(agent, plan) {
    this.#agent = agent
    this.#plan = plan
  }

  async mount(ctx) {
    await mountTools(ctx, this.#agent, this.#plan.tools)
    // DSH insists on a working-directory line and on a "complete" persona, unless the agent has its own of that name.
    const { systemPrompt } = this.#agent.ctx
    systemPrompt.context({ name: 'working-directory:current', order: 0, text: '' })
    try {
      systemPrompt.section({ name: PERSONA_PREFIX, order: 0, text: '' })
    } catch {
      // It has its own already, and that kind is never "complete".
    }
  }

  /** Whether a request with these tools was a gated one. */
  isPair(tools) {
    return tools.every(({ name }) => this.#plan.pair.includes(name))
  }

  assemble(assembly) {
    const gated = isGated(this.#agent.session)
    this.#catalog = gated ? undefined : this.#catalog ?? assembly.tools
    const tools = gated ? this.#pairOf(assembly.tools) : [...this.#catalog]
    return this.step = { ...assembly, tools, contexts: [], sections: [{ name: 'anchorwatch', text: this.#plan.system }] }
  }

  enter(decision) {
    const { session } = this.#agent
    if (!isGated(session)) {
      // Without a new series some models get the promotion as a list of additions, not as a plain catalog.
      const promoted = session.requestHeader()?.tools?.length !== this.step.tools.length
      return promoted ? { ...decision, startsRequestSeries: true } : decision
    }
    const messages = decision.messages.filter(({ source }) => !this.#plan.withheld.includes(source.kind))
    const task = this.#plan.persona && !taskOf(session) && messages.find(({ source }) => source.kind === 'user')
    const withPersona = task && { ...task, content: [...task.content, { type: 'text', text: this.#plan.persona }] }
    return { ...decision, messages: messages.map(message => message === task ? withPersona : message) }
  }

  /** DSH assembles a step before it compacts, so the tools of the step in hand have to be narrowed afterwards. */
  close() {
    this.#catalog = undefined
    const pair = this.#pairOf(this.step.tools)
    if (Object.isFrozen(this.step.tools)) this.step.tools = pair // A retry after an overflow.
    else this.step.tools.splice(0, Infinity, ...pair)
  }

  #pairOf(tools) {
    return tools.filter(({ name }) => this.#plan.pair.includes(name))
  }
}

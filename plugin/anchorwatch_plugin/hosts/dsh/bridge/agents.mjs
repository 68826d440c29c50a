// The link in DSH's terms: which supervised session each of its agents belongs to.
import { randomUUID } from 'node:crypto'
import { fileURLToPath } from 'node:url'
import { Link } from './link.mjs'

export const textOf = blocks => (blocks ?? []).filter(block => block.type === 'text').map(block => block.text).join('\n')
export const note = (text, kind = 'anchorwatch') => ({ id: randomUUID(), role: 'user', content: [{ type: 'text', text }], source: { kind } })

const bridge = fileURLToPath(new URL('.', import.meta.url))
const headerOf = who => (who.session ?? who).header

export class AgentLink extends Link {
  /** The children that are verifying: by id, the AbortController that stops each. */
  verifiers = new Map()
  /** Names of the tools that the server gives the model. */
  ownTools = []
  #parents = new Map()

  constructor(ctx, python) {
    super(python, {
      name: 'dsh',
      owner: process.pid,
      describe: ({ agent }) => ({
        workspace: agent.session.header.cwd ?? process.cwd(),
        bridge,
        argv: process.argv.slice(2),
        cwd: process.cwd(),
        profile: ctx.get('profileContext')?.name,
        app: ['headless', 'web'].find(app => ctx.get(`${app}Startup`)),
      }),
      warn: text => console.error(text),
      brief: ({ agent }, text) => { agent.inject(note(text)) },
    })
  }

  isVerifier(who) {
    return this.verifiers.has(headerOf(who).id)
  }

  /** Of an agent or its DSH session: the supervised session, and the subagent's id if it is one. */
  identify(who) {
    const { id, origin, parentSession } = headerOf(who)
    if (origin !== 'subagent') return { session: id }
    if (!this.#parents.has(id)) this.#parents.set(id, this.#parents.get(parentSession) ?? parentSession)
    return { session: this.#parents.get(id), agent: id }
  }

  /** As `setupOf`. An agent that heads a session is followed from here on. */
  opened(who) {
    const { session, agent } = this.identify(who)
    if (!agent && who.session) this.follow(session, who)
    return this.setupOf(session)
  }

  async end(session) {
    await super.end(session)
    for (const [child, parent] of this.#parents) if (parent === session) this.#parents.delete(child)
  }
}

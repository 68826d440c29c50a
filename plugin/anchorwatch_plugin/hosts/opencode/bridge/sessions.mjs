// The link in opencode's terms: which supervised session each of its own belongs to.
import { Link } from './link.mjs'

// Under --standalone this process is a private server, and the session lives as long as the program that started it.
const owner = process.argv.includes('--stdio') ? process.ppid : process.pid

export class Sessions {
  /** The calls that left a command in the background, by its shell's id. */
  jobs = new Map()
  /** By opencode's session: its model, and its compaction while one is under way. */
  models = new Map()
  compacting = new Map()
  #ctx
  #link
  /** By opencode's session, a promise of the id of the root that it works under. */
  #roots = new Map()
  /** Shown in each new session, until a server says hello. */
  #standingWarning

  constructor(ctx, python) {
    this.#ctx = ctx
    this.#link = new Link(python, {
      name: 'opencode',
      owner,
      spoolsPrompts: true,
      describe: () => ({ workspace: ctx.location.directory }),
      brief: (root, text) => this.tell(root.id, text, { resume: false }),
      warn: (text, root) => {
        if (root) this.#show(root.id, text)
        else this.#standingWarning = text
      },
    })
  }

  /** Resolves to the tools that the server gives the model. */
  async start() {
    let tools = []
    this.#link.listeners.hello = hello => {
      tools = hello.tools
      this.#standingWarning = undefined
    }
    await this.#link.start()
    return tools
  }

  knows(id) {
    return this.#roots.has(id)
  }

  async isRoot(id) {
    return await this.#rootOf(id) === id
  }

  /** Resolves to the result, or to {}, having noted the gap. Never rejects. */
  async ask(id, method, params, options) {
    const session = await this.#rootOf(id)
    const result = await this.#link.ask(method, { ...params, session, agent: id === session ? undefined : id }, options)
    if (result?.stop) this.#ctx.session.interrupt({ sessionID: session }).catch(() => {})
    return result ?? {}
  }

  tell(sessionID, text, more) {
    return this.#ctx.session.synthetic({ sessionID, text, ...more }).catch(() => {})
  }

  async noteModel(id, model) {
    const known = this.models.get(id)
    this.models.set(id, model)
    if (known?.id === model.id || !await this.isRoot(id)) return
    await this.ask(id, 'opencode.launch', { provider: model.providerID, model: model.id })
  }

  async end(id) {
    if (await this.isRoot(id)) await this.#link.end(id)
    this.#roots.delete(id)
  }

  /** The plugin of the folder that it has moved to takes over. */
  async leave(id) {
    this.#roots.delete(id)
    this.models.delete(id)
    await this.#link.end(id, 'release')
  }

  async close() {
    await Promise.all([...this.#roots.keys()].map(id => this.end(id)))
    await this.#link.close()
  }

  /** A plugin's own output reaches no terminal. A message's description does, while the model reads only its text. */
  #show(id, warning) {
    return this.tell(id, 'anchorwatch showed the user a notice. Carry on.', { description: warning, resume: false })
  }

  #rootOf(id) {
    if (!this.#roots.has(id)) this.#roots.set(id, this.#findRoot(id))
    return this.#roots.get(id)
  }

  async #findRoot(id) {
    const { parentID } = await this.#ctx.session.get({ sessionID: id }).catch(() => ({}))
    if (parentID) return this.#rootOf(parentID)
    this.#link.follow(id)
    if (this.#standingWarning) await this.#show(id, this.#standingWarning)
    return id
  }
}

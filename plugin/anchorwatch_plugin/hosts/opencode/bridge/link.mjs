// Which supervised session each of opencode's belongs to, and opening it again after the server restarts.
import { Keeper, START_PATIENCE_MS } from './keeper.mjs'
import { spool } from './notes.mjs'

export class Link {
  /** The calls that left a command in the background, by its shell's id. */
  jobs = new Map()
  /** By opencode's session: its model, and its compaction while one is under way. */
  models = new Map()
  compacting = new Map()
  #ctx
  #keeper
  #tools = []
  /** By opencode's session, a promise of the root that it works under. */
  #roots = new Map()

  constructor(ctx, python) {
    this.#ctx = ctx
    this.#keeper = new Keeper('opencode', python, { hello: ({ tools }) => { this.#tools = tools }, notice() {}, death() {} })
  }

  /** Resolves to the tools that the server gives the model. */
  async start() {
    if (!await this.#keeper.get()) console.error(`anchorwatch: not supervising: ${this.#keeper.problem}`)
    return this.#tools
  }

  knows(id) {
    return this.#roots.has(id)
  }

  async isRoot(id) {
    return (await this.#rootOf(id)).id === id
  }

  /** Resolves to the result, or to {}, having noted the gap. Never rejects. */
  async ask(id, method, params, options) {
    const root = await this.#rootOf(id)
    // In a chain, so that requests keep their order.
    const server = await (root.reaching = root.reaching.then(() => this.#reach(root)))
    if (root.setup?.dir === null) return {}
    const who = { session: root.id, agent: id === root.id ? undefined : id }
    const { result, error } = server
      ? await server.request(method, { ...params, ...who }, { patience: root.setup.patience, ...options })
      : { error: { message: root.problem } }
    if (error) this.#noteGap(root, error.message, method === 'session.prompt' ? params.text : '')
    if (result?.warning) console.error(result.warning)
    if (result?.stop) this.#ctx.session.interrupt({ sessionID: root.id }).catch(() => {})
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
    if (await this.isRoot(id)) await this.ask(id, 'opencode.end', {})
    this.#roots.delete(id)
  }

  async close() {
    await Promise.all([...this.#roots.keys()].map(id => this.end(id)))
    this.#keeper.close()
  }

  #rootOf(id) {
    if (!this.#roots.has(id)) {
      this.#roots.set(id, this.#ctx.session.get({ sessionID: id }).catch(() => ({})).then(
        ({ parentID }) => parentID ? this.#rootOf(parentID) : { id, reaching: Promise.resolve(), gaps: 0 }))
    }
    return this.#roots.get(id)
  }

  /** The server, with the session open on it. */
  async #reach(root) {
    const server = await this.#keeper.get()
    root.problem = this.#keeper.problem
    if (!server || (root.server === server && !root.gap)) return server
    const params = { session: root.id, workspace: this.#ctx.location.directory, pid: owner }
    const { result, error } = await server.request('opencode.open', params, { patience: START_PATIENCE_MS, slow: true })
    root.problem = error?.message
    if (!result) return
    Object.assign(root, { server, setup: result, gap: undefined })
    if (result.warning) console.error(result.warning)
    if (result.brief) await this.tell(root.id, result.brief, { resume: false })
    return server
  }

  /** On disk, since Python may never come back. One note stands for a whole blind stretch, apart from its prompts. */
  #noteGap(root, reason, prompt) {
    if (root.gap && !prompt) return
    const event = { session: root.id, workspace: this.#ctx.location.directory, prompt }
    root.gap = true
    spool(`${Date.now()}000000-${process.pid}-${root.gaps++}.json`, { host: 'opencode', owner, reason, event })
  }
}

// Under --standalone this process is a private server, and the session lives as long as the program that started it.
const owner = process.argv.includes('--stdio') ? process.ppid : process.pid

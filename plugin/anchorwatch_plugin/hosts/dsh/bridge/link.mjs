// What the hooks talk through: it knows which session an agent belongs to, and reopens it after a restart.
import { createHash, randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { Keeper, START_PATIENCE_MS } from './keeper.mjs'
import { spool } from './notes.mjs'

export const textOf = blocks => (blocks ?? []).filter(block => block.type === 'text').map(block => block.text).join('\n')

const bridge = fileURLToPath(new URL('.', import.meta.url))
const headerOf = who => (who.session ?? who).header

export class Link {
  /** Handlers by name: the server's notifications, and `hello` and `death`. */
  listeners = {}
  /** The children that are verifying: by id, the AbortController that stops each. */
  verifiers = new Map()
  /** Names of the tools that the server gives the model. */
  ownTools = []
  #keeper
  #roots = new Map()
  #parents = new Map()
  #describe

  /** `describe(agent)` gives the rest of `dsh.open`'s params. */
  constructor(python, describe) {
    this.#describe = describe
    this.#keeper = new Keeper('dsh', python, {
      hello: result => this.listeners.hello?.(result),
      death: server => {
        for (const root of this.#roots.values()) {
          if (root.server === server && root.setup.dir) this.#noteGap(root, server.death, 0)
        }
        this.listeners.death?.()
      },
      notice: (method, params) => this.listeners[method]?.(params),
    })
  }

  /** Resolves to why there is no server, if there is none. */
  async start() {
    return await this.#keeper.get() ? undefined : this.#keeper.problem
  }

  note(text, kind = 'anchorwatch') {
    return { id: randomUUID(), role: 'user', content: [{ type: 'text', text }], source: { kind } }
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

  /** Whether the settings have turned supervision off for this agent's workspace. */
  isDisabled(who) {
    return this.#roots.get(this.identify(who).session)?.setup?.dir === null
  }

  /** The live agent that heads a session. */
  rootAgent(session) {
    return this.#roots.get(session)?.agent
  }

  /** Resolves to what `dsh.open` answered; undefined if the session is not being supervised. */
  async opened(who) {
    const { session, agent } = this.identify(who)
    if (!agent && who.session && !this.#roots.has(session)) this.#roots.set(session, { id: session, agent: who, prompts: [] })
    const root = this.#roots.get(session)
    if (root) await this.#reach(root)
    return root?.setup?.dir ? root.setup : undefined
  }

  /** Resolves to the result, or to undefined, having noted the gap. Never rejects. */
  async ask(method, params, options) {
    return (await this.request(method, params, options)).result
  }

  /** As `ask`, but resolves to {result}, {error: {message}}, or {} where the session is not supervised. */
  async request(method, params, options = {}) {
    const root = this.#roots.get(params.session)
    if (params.session !== undefined && (!root || root.setup?.dir === null)) return {}
    const server = await this.#reach(root)
    const patience = root?.setup?.patience ?? START_PATIENCE_MS
    const reply = server
      ? await server.request(method, params, { patience, ...options })
      : { error: { message: root?.problem ?? this.#keeper.problem } }
    if (reply.result?.warning) console.error(reply.result.warning)
    if (root && reply.error) this.#noteGap(root, reply.error.message)
    // The user's request is the one thing that cannot be read back from the disk.
    if (root && reply.error && method === 'session.prompt' && (!server || server.death)) root.prompts.push(params.text)
    return reply
  }

  async end(session) {
    const root = this.#roots.get(session)
    if (!root) return
    await (root.ending ??= this.ask('session.end', { session }))
    if (this.#roots.get(session) === root) this.#roots.delete(session)
    for (const [child, parent] of this.#parents) if (parent === session) this.#parents.delete(child)
  }

  async close() {
    await Promise.all([...this.#roots.keys()].map(session => this.end(session)))
    this.#keeper.close()
  }

  /** The server, with the session open on it. Callers resume in the order they came, so requests keep theirs. */
  #reach(root) {
    if (!root) return this.#keeper.get()
    return root.reaching = (root.reaching ?? Promise.resolve()).then(async () => {
      const server = await this.#keeper.get()
      root.problem = undefined
      if (!server) return
      if (root.server !== server) await this.#openPatiently(root, server)
      if (root.server !== server) return
      if (root.gap) await this.#deliverGap(root, server)
      return server
    }).catch(error => { root.problem = `the bridge failed: ${error.message}` })
  }

  /** An open that has once outlasted our patience, on a locked or stalled store, is left to finish unwatched. */
  async #openPatiently(root, server) {
    root.opening ??= this.#open(root, server)
      .catch(error => { root.problem = `the bridge failed: ${error.message}` })
      .finally(() => { root.opening = undefined })
    root.overdue ||= await Promise.race([root.opening, sleep(START_PATIENCE_MS, true, { ref: false })])
    if (root.overdue) root.problem ??= 'the server is taking too long to open the session'
  }

  async #open(root, server) {
    const params = { session: root.id, bridge, ...this.#describe(root.agent) }
    const { result, error } = await server.request('dsh.open', params, { patience: START_PATIENCE_MS, slow: true })
    if (!result) {
      root.problem = error.message
      if (!root.gap) console.error(`anchorwatch: not supervising ${root.id}: ${error.message}`)
      return this.#noteGap(root, error.message, 0)
    }
    Object.assign(root, { server, setup: result, overdue: false })
    for (const text of root.prompts.splice(0)) server.request('session.prompt', { session: root.id, text }, result)
    if (result.warning) console.error(result.warning)
    if (result.brief) root.agent.inject(this.note(result.brief))
  }

  async #deliverGap(root, server) {
    if (!root.gap.spooled) this.#noteGap(root, root.gap.reason, 0) // The store could not be written at the time.
    root.gap = undefined
    await server.request('dsh.gap', { session: root.id, bridge }, root.setup)
  }

  /** On disk, since Python may never come back while this process lives. The server moves it into the session. */
  #noteGap(root, reason, missed = 1) {
    root.gap ??= { session: root.id, since: Date.now(), missed: 0, reason }
    root.gap.missed += missed
    const name = `${root.gap.since}000000-${createHash('sha256').update(root.id).digest('hex').slice(0, 16)}.json`
    root.gap.spooled = spool(name, { host: 'dsh', owner: process.pid, reason: root.gap.reason, event: root.gap })
  }
}

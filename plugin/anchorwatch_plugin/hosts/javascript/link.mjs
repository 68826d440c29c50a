// What a bridge talks through. It opens each session on the server, again after a restart, and notes what was missed.
import { createHash } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { Keeper, START_PATIENCE_MS } from './keeper.mjs'
import { spool } from './notes.mjs'

/** Also when the host was started only to see whether it loads us, which the probe's file then shows. */
export function isTurnedOff() {
  const { ANCHORWATCH_OFF: off = '', ANCHORWATCH_PROBE: probe } = process.env
  if (!['', '0'].includes(off)) return true
  if (probe) writeFileSync(probe, '')
  return Boolean(probe)
}

export class Link {
  /** Handlers by name: the server's notifications, and `hello` and `death`. */
  listeners = {}
  #host
  #keeper
  /** The supervised sessions, by id. */
  #roots = new Map()

  /**
   * `host` has:
   *   name
   *   owner              the pid whose life its sessions share
   *   describe(root)     the rest of `open`'s params
   *   brief(root, text)  tells the model
   *   warn(text, root)   tells the person; with no `root`, it concerns every session
   *   spoolsPrompts      whether a prompt that reached no server waits on disk, or else in memory
   */
  constructor(python, host) {
    this.#host = host
    this.#keeper = new Keeper(host.name, python, {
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

  /** Resolves to why there is no server, if there is none, having told the person. */
  async start() {
    if (await this.#keeper.get()) return
    const { problem } = this.#keeper
    this.#host.warn(`anchorwatch: not supervising, because ${problem}. Run \`anchorwatch install ${this.#host.name}\`.`)
    return problem
  }

  /** Supervise a session from its next request on. `agent` is the host's own object for it, if it has one. */
  follow(session, agent) {
    if (!this.#roots.has(session)) this.#roots.set(session, { id: session, agent, prompts: [] })
  }

  /** The live agent that heads a session. */
  rootAgent(session) {
    return this.#roots.get(session)?.agent
  }

  /** Whether the settings have turned supervision off for this session's workspace. */
  isDisabled(session) {
    return this.#roots.get(session)?.setup?.dir === null
  }

  /** Resolves to what `open` answered; undefined if the session is not being supervised. */
  async setupOf(session) {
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
    if (root?.setup?.dir === null) return {} // This request was the one that opened it.
    const patience = root?.setup?.patience ?? START_PATIENCE_MS
    const reply = server
      ? await server.request(method, params, { patience, ...options })
      : { error: { message: root?.problem ?? this.#keeper.problem } }
    if (reply.result?.warning) this.#host.warn(reply.result.warning, root)
    if (root && reply.error) this.#noteGap(root, reply.error.message)
    if (root && reply.error && method.endsWith('.prompt')) this.#keepPrompt(root, params.text, server)
    return reply
  }

  /** `method` is `release` if the session goes on under another server. */
  async end(session, method = 'end') {
    const root = this.#roots.get(session)
    if (!root) return
    await (root.ending ??= this.ask(`${this.#host.name}.${method}`, { session }))
    if (this.#roots.get(session) === root) this.#roots.delete(session)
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
    const params = { session: root.id, pid: this.#host.owner, ...this.#host.describe(root) }
    const options = { patience: START_PATIENCE_MS, slow: true }
    const { result, error } = await server.request(`${this.#host.name}.open`, params, options)
    if (!result) {
      root.problem = error.message
      if (!root.gap) this.#host.warn(`anchorwatch: not supervising ${root.id}: ${error.message}`, root)
      return this.#noteGap(root, error.message, 0)
    }
    Object.assign(root, { server, setup: result, overdue: false })
    for (const text of root.prompts.splice(0)) server.request('session.prompt', { session: root.id, text }, result)
    if (result.warning) this.#host.warn(result.warning, root)
    if (result.brief) await this.#host.brief(root, result.brief)
  }

  async #deliverGap(root, server) {
    if (!root.gap.spooled) this.#noteGap(root, root.gap.reason, 0) // The store could not be written at the time.
    root.gap = undefined
    await server.request(`${this.#host.name}.gap`, { session: root.id }, root.setup)
  }

  /** On disk, since Python may never come back while this process lives. The server moves it into the session. */
  #noteGap(root, reason, missed = 1) {
    root.gap ??= { session: root.id, since: Date.now(), missed: 0, reason }
    root.gap.missed += missed
    root.gap.spooled = this.#spool(root.gap)
  }

  /** The user's request is the one thing that cannot be read back from the workspace. */
  #keepPrompt(root, prompt, server) {
    if (this.#host.spoolsPrompts) this.#spool({ ...root.gap, since: Date.now(), missed: 1, prompt })
    else if (!server || server.death) root.prompts.push(prompt) // The next server gets it.
  }

  /** A gap keeps its file's name as it grows. */
  #spool(gap) {
    const key = createHash('sha256').update(gap.session).update(gap.prompt ?? '').digest('hex').slice(0, 16)
    const fields = { host: this.#host.name, owner: this.#host.owner, reason: gap.reason, event: gap }
    return spool(`${gap.since}000000-${key}.json`, fields)
  }
}

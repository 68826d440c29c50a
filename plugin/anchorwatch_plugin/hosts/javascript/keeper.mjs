// Keeps a server running, without making the agent wait for one that keeps failing.
import { Server } from './server.mjs'

export const START_PATIENCE_MS = 20_000
const HEALTHY_AFTER_MS = 60_000
const LONGEST_PAUSE_MS = 60_000

export class Keeper {
  /** Why there is no server. */
  problem = 'the server has not started'
  #server
  #starting
  #failures = 0
  #notBefore = 0
  #closed = false

  /** `handlers` has `hello(result)`, `notice(method, params)` and `death(server)`. */
  constructor(host, python, handlers) {
    this.host = host
    this.python = python
    this.handlers = handlers
  }

  /** A server that has said hello, or undefined. Only the first start, and one restart in a row, are waited for. */
  async get() {
    if (this.#server || this.#closed) return this.#server
    if (Date.now() >= this.#notBefore) this.#starting ??= this.#start()
    if (this.#failures < 2) await this.#starting?.ready
    return this.#server
  }

  close() {
    this.#closed = true
    this.#server?.close()
    this.#starting?.server.close()
  }

  #start() {
    let readyAt
    const server = new Server(this.host, this.python, this.handlers.notice, () => {
      if (readyAt && Date.now() - readyAt > HEALTHY_AFTER_MS) this.#failures = 0
      this.#failures += readyAt ? 1 : 2
      this.#notBefore = this.#failures < 2 ? 0 : Date.now() + Math.min(250 * 2 ** this.#failures, LONGEST_PAUSE_MS)
      this.#server = this.#starting = undefined
      this.problem = server.death
      this.handlers.death(server)
    })
    const ready = server.request(`${this.host}.hello`, {}, { patience: START_PATIENCE_MS }).then(({ result, error }) => {
      if (!result) return server.kill(error?.message ?? 'the server did not say hello')
      readyAt = Date.now()
      this.#server = server
      this.handlers.hello(result)
    })
    return { server, ready }
  }
}

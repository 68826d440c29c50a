// One run of the Python server, and JSON-RPC over its pipes. Nothing here throws or rejects.
import { spawn } from 'node:child_process'

const HEARTBEAT_MS = 5_000

export class Server {
  /** Why it is gone; undefined while it runs. */
  death
  #child
  #waiting = new Map()
  #onHeld = new Map() // by call: what to do when the server says that it is holding it
  #serial = 0
  #lastWords = ''
  #onNotice
  #host

  /** `onNotice(method, params)` gets its notifications; `onDeath()` is called once. */
  constructor(host, python, onNotice, onDeath) {
    this.#host = host
    this.#onNotice = onNotice
    this.onDeath = onDeath
    // -E -P: neither the project's folders nor its PYTHONPATH can stand in for our modules.
    // Detached: Ctrl-C reaches the host alone, which then closes its sessions through us.
    const options = { detached: process.platform !== 'win32', windowsHide: true }
    try {
      this.#child = spawn(python, ['-E', '-P', '-m', 'anchorwatch_plugin.server'], options)
      this.#child.on('error', error => this.kill(`${python} could not be started (${error.code})`))
      this.#listen()
    } catch (error) {
      queueMicrotask(() => this.kill(`${python} could not be started (${error.code ?? error.message})`))
    }
  }

  #listen() {
    const { stdin, stdout, stderr } = this.#child
    this.#child.on('close', (code, signal) => {
      const lastLine = this.#lastWords.trim().split('\n').at(-1)
      this.kill(`the server ${signal ? `was killed by ${signal}` : `exited with code ${code}`}${lastLine && `: ${lastLine}`}`)
    })
    stdin.on('error', () => {}) // 'close' follows, and says why.
    stderr.setEncoding('utf8').on('data', text => { this.#lastWords = (this.#lastWords + text).slice(-500) })
    let partial = ''
    stdout.setEncoding('utf8').on('data', text => {
      const lines = text.split('\n')
      lines[0] = partial + lines[0]
      partial = lines.pop()
      for (const line of lines) this.#receive(line)
    })
  }

  /**
   * Resolves to {result} or {error: {message}}. A server that is silent for `patience` ms is killed: a late answer
   * would describe a disk that the agent has since changed. A `slow` request may take as long as pings are answered.
   * The call `holdable` may be held for as long as the server says that it is; the signal `whileHeld` ends that wait.
   */
  request(method, params, { patience, slow, signal, holdable, whileHeld }) {
    if (this.death) return Promise.resolve({ error: { message: this.death } })
    const id = ++this.#serial
    return new Promise(resolve => {
      const giveUp = () => this.kill(`the server did not answer ${method} in ${Math.round(patience / 1000)} s`)
      // After a stall of the host's own, or a laptop's sleep, the answer may be waiting in the pipe: read that first.
      const timer = slow
        ? setInterval(() => this.request(`${this.#host}.ping`, {}, { patience }), HEARTBEAT_MS)
        : setTimeout(() => setTimeout(() => this.#waiting.has(id) && giveUp(), 250), patience)
      const cancel = () => {
        this.#write({ method: 'request.cancel', params: { id } })
        resolve({ cancelled: true })
      }
      if (holdable) {
        this.#onHeld.set(holdable, () => {
          timer.refresh()
          if (whileHeld?.aborted) this.#write({ method: 'request.cancel', params: { id } })
        })
      }
      this.#waiting.set(id, reply => {
        if (holdable) this.#onHeld.delete(holdable)
        this.#waiting.delete(id)
        clearTimeout(timer)
        signal?.removeEventListener('abort', cancel)
        resolve(reply)
      })
      try {
        this.#write({ id, method, params })
      } catch (error) {
        return this.#waiting.get(id)({ error: { message: `${method} could not be sent: ${error.message}` } })
      }
      if (signal?.aborted) cancel()
      else signal?.addEventListener('abort', cancel, { once: true })
    })
  }

  /** The server finishes what it was sent, then exits. */
  close() {
    this.#child?.stdin?.end()
    this.#child?.unref()
  }

  #write(message) {
    this.#child?.stdin?.write(JSON.stringify({ jsonrpc: '2.0', ...message }) + '\n')
  }

  #receive(line) {
    let message
    try {
      message = JSON.parse(line)
    } catch {
      return // Such as a greeting from a site customisation.
    }
    if (message?.method === 'tool.held') this.#onHeld.get(message.params.call)?.()
    else if (message?.method) this.#onNotice(message.method, message.params)
    else this.#waiting.get(message?.id)?.(message)
  }

  kill(reason) {
    if (this.death) return
    this.death = reason
    if (this.#child?.pid) this.#child.kill('SIGKILL')
    this.onDeath()
    for (const settle of this.#waiting.values()) settle({ error: { message: reason } })
  }
}

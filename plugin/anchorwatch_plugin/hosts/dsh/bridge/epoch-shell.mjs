// Mounts the bootstrap tools that the server names, for one agent.

const TIMEOUT_MS = 300_000
const OUTPUT_BYTES = 16_000

/** All or none: after a failure the agent keeps the tools that it had. */
export async function mountTools(ctx, agent, { terminal, gitBash, editor }) {
  const scope = agent.ctx.isolate('terminals')
  const mounted = []
  try {
    for (const { name, config } of [...terminal, { name: editor, config: {} }]) {
      const plugin = scope.plugin(ctx.loader.unwrapExports(await ctx.loader.import(name)), config)
      mounted.unshift(plugin)
      await plugin
    }
    if (gitBash) agent.ctx.tools.register(gitBashTool(ctx, gitBash))
  } catch (error) {
    for (const plugin of mounted) await plugin.dispose()
    throw error
  }
}

/** A fresh shell for each call, under the session's sandbox like any other. */
function gitBashTool(ctx, { path, description }) {
  return {
    name: 'bash',
    description,
    parameters: { type: 'object', properties: { command: { type: 'string' } }, required: ['command'] },
    output: { schema: { type: 'string' }, render: (_args, text) => [{ type: 'text', text }] },
    async execute({ command }, { agent: { session }, signal: cancelled }) {
      if (typeof command !== 'string' || !command.trim()) throw new Error('command must be a non-empty string')
      const signal = AbortSignal.any([cancelled, AbortSignal.timeout(TIMEOUT_MS)])
      const policy = ctx.get('sandboxPolicy').resolve({ session })
      let argv = [path, '-c', command]
      if (policy.mode !== 'danger-full-access') ({ argv } = await ctx.get('sandbox').confine(argv, policy, signal))
      const kept = { maxBytes: OUTPUT_BYTES }
      const shell = ctx.get('subprocess').spawn({
        argv, cwd: ctx.get('workingDirectory').get(session), stdio: { stdin: 'ignore', stdout: kept, stderr: kept },
        graceMs: 3000, signal,
      })
      const { exitCode } = await shell.done
      const streams = [shell.collected.stdout, shell.collected.stderr].map(stream => stream.readFrom(0))
      const output = streams.map(({ text, lossy }) => (lossy ? '[Earlier output was cut]\n' : '') + text).join('')
      const end = exitCode === null ? '[Command was stopped before it finished]' : `[Command finished with exit code ${exitCode}]`
      return `${output.trimEnd()}\n${end}`.trimStart()
    },
  }
}

import type { Dialect } from "./protocol";

// The verbs of posix.ts for Windows PowerShell 5.1. Windows has no modes, and only its own sysprep can seal it.

const common = `$ErrorActionPreference = 'Stop'; $ProgressPreference = 'SilentlyContinue'
$work = Join-Path $env:SystemRoot 'Temp/pulumi-proxmox'
$utf8 = New-Object Text.UTF8Encoding $false
function Put($argument, $stream) {
  if ($argument[0] -eq '=') { $bytes = [Convert]::FromBase64String($argument.Substring(1)); $stream.Write($bytes, 0, $bytes.Length); return }
  foreach ($part in [IO.Directory]::GetFiles("$job.parts", $argument.Substring(1) + '.*') | Sort-Object) {
    $bytes = [IO.File]::ReadAllBytes($part); $stream.Write($bytes, 0, $bytes.Length)
  }
}
function Text($argument) { $stream = New-Object IO.MemoryStream; Put $argument $stream; $utf8.GetString($stream.ToArray()) }
function Save($argument, $path) { $stream = [IO.File]::Create($path); try { Put $argument $stream } finally { $stream.Close() } }
function Line([byte[]]$bytes) { [Console]::Out.WriteLine([Convert]::ToBase64String($bytes)) }
function Say($words) { [Console]::Out.WriteLine("pulumi-proxmox: $words") }
function HashOf($path) { (Get-FileHash -LiteralPath $path -Algorithm SHA256).Hash.ToLower() }
function Use($id) { $script:job = Join-Path $work (Text $id) }`;

const status = `function Runner {
  $id, $ticks = [IO.File]::ReadAllText("$job/pid") -split ' '
  Get-Process -Id $id -ErrorAction SilentlyContinue | Where-Object { [Math]::Abs($_.StartTime.Ticks - $ticks) -lt 2e7 }
}
function State {
  if (-not (Test-Path "$job/once")) { return 'absent' }
  $alive = -not (Test-Path "$job/pid") -or (Runner)
  if (Test-Path "$job/exit") { "exited $([IO.File]::ReadAllText("$job/exit"))" } elseif ($alive) { 'running' } else { 'lost' }
}
function verb_status($id, $limit) {
  Use $id; $now = State; $keep = if ($now -eq 'running') { 400 } else { [int](Text $limit) }
  Say $now
  foreach ($path in "$job/out", "$job/err") {
    $stream = if (Test-Path $path) { [IO.File]::Open($path, 'Open', 'Read', 'ReadWrite') } else { New-Object IO.MemoryStream }
    $length = $stream.Length; $bytes = New-Object byte[] ([Math]::Min($length, $keep))
    $stream.Position = $length - $bytes.Length; [void]$stream.Read($bytes, 0, $bytes.Length); $stream.Close()
    Line $utf8.GetBytes("$length"); Line $bytes
  }
}`;

// PowerShell reads a script without a byte-order mark in the system's code page.
const run = `${status}
$start = @'
$program, $words = [IO.File]::ReadAllLines("$PSScriptRoot/words")
try {
  $process = Start-Process $program -ArgumentList ($words | ForEach-Object { if ($_ -match '\\s') { '"' + $_ + '"' } else { $_ } }) -PassThru -NoNewWindow -RedirectStandardInput "$PSScriptRoot/in" -RedirectStandardOutput "$PSScriptRoot/out" -RedirectStandardError "$PSScriptRoot/err"
  $handle = $process.Handle; $process.WaitForExit(); $code = $process.ExitCode
} catch { [IO.File]::WriteAllText("$PSScriptRoot/err", "$_"); $code = 127 }
Remove-Item "$PSScriptRoot/script.*", "$PSScriptRoot/in" -ErrorAction SilentlyContinue
[IO.File]::WriteAllText("$PSScriptRoot/code", "$code"); [IO.File]::Move("$PSScriptRoot/code", "$PSScriptRoot/exit")
'@
function Items($argument) { (Text $argument) -split ' ' | Where-Object { $_ } | ForEach-Object { Text $_ } }
function verb_run($id, $limit, $body, $stdin, $interpreter, $variables) {
  Use $id; [void][IO.Directory]::CreateDirectory($job)
  try { [IO.File]::Open("$job/once", 'CreateNew').Close() } catch { if (Test-Path "$job/once") { return verb_status $id $limit }; throw }
  $words = @(Items $interpreter); $isBatch = $words[0] -match '(^|\\W)cmd(\\.exe)?$'
  $file = Join-Path $job $(if ($isBatch) { 'script.cmd' } else { 'script.ps1' })
  [IO.File]::WriteAllText($file, (Text $body), (New-Object Text.UTF8Encoding ($words[0] -match 'powershell|pwsh')))
  Save $stdin "$job/in"; [IO.File]::WriteAllLines("$job/words", [string[]]($words + $file)); [IO.File]::WriteAllText("$job/start.ps1", $start)
  foreach ($pair in Items $variables) { $name, $value = $pair -split '=', 2; [Environment]::SetEnvironmentVariable($name, $value) }
  $process = Start-Process (Get-Process -Id $PID).Path -PassThru -ArgumentList "-NoProfile -NonInteractive -ExecutionPolicy Bypass -File ""$job/start.ps1"""
  [IO.File]::WriteAllText("$job/pid", "$($process.Id) $($process.StartTime.Ticks)")
  verb_status $id $limit
}`;

const clean = `${status}
function verb_clean($id) {
  Use $id
  if ((State) -eq 'running' -and (Test-Path "$job/pid")) { Runner | ForEach-Object { taskkill /T /F /PID $_.Id | Out-Null } }
  Remove-Item $job, "$job.parts" -Recurse -Force -ErrorAction SilentlyContinue
  Say done
}`;

const stat = `function Facts($path) {
  if ([IO.File]::Exists($path)) { Say "file $(HashOf $path)" } elseif ([IO.Directory]::Exists($path)) { Say other } else { Say absent }
}
function verb_stat($path) { Facts (Text $path) }`;

const write = `${stat}
function verb_write($id, $target, $content, $hash) {
  Use $id; $path = Text $target; $draft = "$path.pulumi-$PID"
  if ([IO.Directory]::Exists($path)) { return Say other }
  [void][IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($path))
  try {
    Save $content $draft
    if ((HashOf $draft) -ne (Text $hash)) { return Say damaged }
    if ([IO.File]::Exists($path)) { [IO.File]::Replace($draft, $path, [NullString]::Value) } else { [IO.File]::Move($draft, $path) }
  } finally { [IO.File]::Delete($draft) }
  Facts $path
}`;

const stage = `function verb_stage($id) {
  Use $id; Remove-Item "$job.parts" -Recurse -Force -ErrorAction SilentlyContinue
  [void][IO.Directory]::CreateDirectory("$job.parts"); Say done; Line $utf8.GetBytes("$job.parts/")
}`;

const powershellExe = ["powershell.exe", "-NoProfile", "-NonInteractive"];

export const powershell: Dialect = {
  command: [...powershellExe, "-Command", "Invoke-Expression ([Console]::In.ReadToEnd())"],
  interpreter: [...powershellExe, "-ExecutionPolicy", "Bypass", "-File"],
  common,
  verbs: {
    run,
    status,
    clean,
    stage,
    stat,
    write,
    remove: `function verb_remove($target) { $path = Text $target; if ([IO.File]::Exists($path)) { [IO.File]::Delete($path) }; Say done }`,
  },
};

# Completion for fish. inferry gives the words, and where it has none the shell gives file names.
function __inferry_choices
    set --local words (commandline --current-process --tokenize --cut-at-cursor)
    set --local current (commandline --current-token --cut-at-cursor)
    $words[1] complete -- $words[2..] "$current" 2>/dev/null | string match --regex '.+'
end
complete --command inferry --condition '__inferry_choices >/dev/null' --no-files --arguments '(__inferry_choices)'

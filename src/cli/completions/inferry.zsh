#compdef inferry
# Completion for zsh. inferry gives the words, and where it has none the shell gives file names.
_inferry() {
  local -a choices
  choices=(${(f)"$($words[1] complete -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  choices=("${(@)choices//:/\\:}")
  choices=(${choices/$'\t'/:})
  if (($#choices)); then _describe inferry choices; else _files; fi
}
if [[ $funcstack[1] == _inferry ]]; then _inferry "$@"; else compdef _inferry inferry; fi

" Also serves for SASS and AMDGCN.
if exists("b:current_syntax")
  finish
endif

syntax match ptxNumber /\v<(0[xfd]\x+|\d+(\.\d+)?)>/
syntax match ptxInstruction /\v<([a-z]\w*(\.[0-9A-Za-z_:]+)+|[A-Z][A-Z0-9_]+(\.\w+)*|(v|s|ds|global|buffer)_\w+|bra|ret)>/
syntax match ptxDirective /\v(^|\s)\zs\.\w+/
syntax match ptxRegister /\v\%[0-9A-Za-z_.]+|<(U?[RP](\d+|Z|T)|[vsa]\d+)>|<[vsa]\[\d+:\d+\]/
syntax match ptxPredicate /\v\@!?\%?\w+/
syntax match ptxLabel /\v^[$.0-9A-Za-z_]+:|\$\w+/
syntax region ptxString start=/"/ end=/"/ oneline
syntax match ptxComment /\v\/\/.*|\/\*.{-}\*\/|;\s+[^ }].*/

highlight default link ptxNumber Number
highlight default link ptxInstruction Function
highlight default link ptxDirective Type
highlight default link ptxRegister Identifier
highlight default link ptxPredicate Keyword
highlight default link ptxLabel Label
highlight default link ptxString String
highlight default link ptxComment Comment

let b:current_syntax = "ptx"

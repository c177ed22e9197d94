if exists("b:current_syntax")
  finish
endif

syntax match mlirNumber /\v(<|(\dx)@2<=)(0x[0-9A-F]+>|\d+(\.\d+(e[+-]\d+)?)?)/
syntax match mlirType /\v(<|(\dx)@2<=)(tensor|memref|vector|index|ptr|float|half|void|[su]?i\d+|b?f\d+\w*)>|![a-z][0-9A-Za-z_.]+/
syntax match mlirOperation /\v<[a-z_]\w*(\.[a-z_]\w*)+/
syntax match mlirControl /\v<((scf|cf)\.\w+|else|do|iter_args|to|step|return|module|attributes)>/
syntax match mlirValue /\v\%[0-9A-Za-z_.$-]+(#\d+)?/
syntax match mlirSymbol /\v[@^][0-9A-Za-z_.$-]+/
syntax match mlirAttribute /\v#[a-z][0-9A-Za-z_.]*/
syntax region mlirString start=/"/ skip=/\\./ end=/"/ oneline
syntax match mlirOperation /\v"[0-9A-Za-z_.]+"\ze\(/
syntax match mlirComment /\v(\/\/|;).*/

highlight default link mlirNumber Number
highlight default link mlirType Type
highlight default link mlirOperation Function
highlight default link mlirControl Keyword
highlight default link mlirValue Identifier
highlight default link mlirSymbol Label
highlight default link mlirAttribute PreProc
highlight default link mlirString String
highlight default link mlirComment Comment

let b:current_syntax = "mlir"

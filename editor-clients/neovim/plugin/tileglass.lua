require("tileglass.commands").register()

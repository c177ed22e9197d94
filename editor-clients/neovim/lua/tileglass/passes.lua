--- A kernel's passes as a list, each opening a diff of the IR before and after it.
local server = require("tileglass.server")

local M = {}

local function label(pass)
  local mark = pass.status ~= "ok" and "✗" or pass.changed and "●" or " "
  return table.concat({ mark .. " " .. pass.name, unpack(pass.notes) }, "; ")
end

local function diff(request, pass)
  server.ask("tileglass/passes", vim.tbl_extend("force", request, { number = pass.number }), function(sides)
    local function side(text)
      return { name = pass.name, text = text, syntax = "mlir", selection = {} }
    end
    require("tileglass.ir").side_by_side(side(sides.before), " (before)", side(sides.after), " (after)")
  end)
end

function M.show(only_line)
  local place = server.cursor()
  server.ask("tileglass/passes", vim.tbl_extend("force", place, { only_line = only_line }), function(listed)
    if #listed.passes == 0 then
      return server.say("no pass changed this line")
    end
    vim.ui.select(listed.passes, { prompt = "The pass to show the diff of", format_item = label }, function(pass)
      if pass then
        diff(vim.tbl_extend("force", listed.selection, { uri = place.uri }), pass)
      end
    end)
  end)
end

return M

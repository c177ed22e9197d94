--- The IR in a split beside the source, with matching lines highlighted on both sides.
local server = require("tileglass.server")

local M = {}

local FILETYPES = { mlir = "mlir", llvm = "mlir" }
local marks = vim.api.nvim_create_namespace("tileglass.match")

--- The one open view: its `request`, the server's `answer`, its `buffer` and its `source` buffer.
local view

local function window_of(buffer)
  return vim.api.nvim_buf_is_valid(buffer) and vim.fn.win_findbuf(buffer)[1] or nil
end

local function open_view()
  return view and window_of(view.buffer) and view
end

local function mark(buffer, lines)
  if not vim.api.nvim_buf_is_loaded(buffer) then
    return
  end
  vim.api.nvim_buf_clear_namespace(buffer, marks, 0, -1)
  local window, is_in_view = window_of(buffer), false
  for _, line in ipairs(lines) do
    vim.api.nvim_buf_set_extmark(buffer, marks, line, 0, { line_hl_group = "TileglassMatch", strict = false })
    is_in_view = is_in_view or (window and vim.fn.line("w0", window) <= line + 1 and line < vim.fn.line("w$", window))
  end
  if window and lines[1] and not is_in_view and buffer ~= vim.api.nvim_get_current_buf() then
    vim.api.nvim_win_call(window, function()
      vim.cmd(("normal! %dGzz"):format(lines[1] + 1))
    end)
  end
end

local function highlight()
  local buffer, line = vim.api.nvim_get_current_buf(), vim.fn.line(".") - 1
  if not open_view() or (buffer ~= view.buffer and buffer ~= view.source) then
    return
  end
  local origins = view.answer.origins
  local source_lines = buffer == view.buffer and (origins[line + 1] or {}) or { line }
  local ir_lines = {}
  for number, from in ipairs(origins) do
    if vim.iter(from):any(function(each)
      return vim.list_contains(source_lines, each)
    end) then
      table.insert(ir_lines, number - 1)
    end
  end
  mark(view.buffer, ir_lines)
  mark(view.source, #ir_lines > 0 and source_lines or {})
end

local function name_of(answer)
  local selection = answer.selection
  local configuration = #answer.configs > 1 and "config" .. selection.config + 1
  local parts = vim.tbl_filter(function(part)
    return type(part) == "string"
  end, { answer.name, selection.target or false, configuration, selection.stage or false })
  return table.concat(parts, ".")
end

local function fill(buffer, title, answer)
  local name = "tileglass://" .. title
  local lines = vim.split(answer.text, "\n")
  if not vim.deep_equal(lines, vim.api.nvim_buf_get_lines(buffer, 0, -1, false)) then
    vim.bo[buffer].modifiable = true
    vim.api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
    vim.bo[buffer].modifiable = false
  end
  if vim.api.nvim_buf_get_name(buffer) ~= name then
    -- Renaming leaves an empty buffer behind under the old name.
    for _, other in ipairs(vim.api.nvim_list_bufs()) do
      if vim.api.nvim_buf_get_name(other) == name then
        vim.api.nvim_buf_delete(other, { force = true })
      end
    end
    vim.api.nvim_buf_set_name(buffer, name)
  end
  vim.bo[buffer].filetype = FILETYPES[answer.syntax] or "ptx"
end

local function draw()
  fill(view.buffer, name_of(view.answer), view.answer)
  highlight()
end

local function scratch_buffer()
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.bo[buffer].bufhidden = "wipe"
  vim.keymap.set("n", "q", "<Cmd>close<CR>", { buffer = buffer, desc = "Close the IR" })
  return buffer
end

local function open_split()
  local buffer = scratch_buffer()
  -- Under the report if that is open, since three columns would leave none wide enough.
  local report = vim.iter(vim.api.nvim_tabpage_list_wins(0)):find(function(window)
    return vim.bo[vim.api.nvim_win_get_buf(window)].filetype == "tileglass-report"
  end)
  local window = vim.api.nvim_open_win(buffer, false, { split = report and "below" or "right", win = report })
  vim.wo[window][0].wrap = false
  local group = vim.api.nvim_create_augroup("tileglass.ir", {})
  vim.api.nvim_create_autocmd({ "CursorMoved", "WinEnter" }, { group = group, callback = highlight })
  vim.api.nvim_create_autocmd("BufWipeout", {
    group = group,
    buffer = buffer,
    callback = function()
      mark(view.source, {})
      view = nil
      vim.api.nvim_clear_autocmds({ group = group })
    end,
  })
  return buffer
end

--- The window of the IR, if this tab page has one.
function M.window()
  return vim.iter(vim.api.nvim_tabpage_list_wins(0)):find(function(window)
    return view ~= nil and vim.api.nvim_win_get_buf(window) == view.buffer
  end)
end

function M.is_current()
  return open_view() and vim.api.nvim_get_current_buf() == view.buffer
end

--- The IR that has the cursor; else the kernel at the cursor, with the choices of the IR beside it.
function M.in_view()
  if M.is_current() then
    local lines = view.answer.origins[vim.fn.line(".")] or {}
    return vim.tbl_extend("force", view.request, { line = lines[1] })
  end
  if vim.b.tileglass_request then
    return vim.b.tileglass_request
  end
  local request = server.cursor()
  if open_view() then
    local shown = view.request
    request.beside = shown.uri == request.uri and shown or { stage = shown.stage, target = shown.target }
  end
  return request
end

function M.show(request)
  server.ask("tileglass/ir", request, function(answer)
    if open_view() then
      mark(view.source, {})
    end
    view = {
      buffer = open_view() and view.buffer or open_split(),
      source = vim.uri_to_bufnr(request.uri),
      request = vim.tbl_extend("force", answer.selection, { uri = request.uri }),
      answer = answer,
    }
    draw()
  end)
end

--- If a kernel's IR is in view, shows it again for the launch that is now chosen.
function M.follow_launch(kernel)
  if open_view() and view.request.uri == kernel.uri and view.answer.selection.kernel == kernel.kernel then
    local shown = view.answer.selection
    M.show(vim.tbl_extend("force", kernel, { stage = shown.stage, target = shown.target }))
  end
end

M.refresh = server.refresher("tileglass/ir", open_view, draw, function(problem)
  return { text = "// " .. problem, origins = {} }
end)

--- Shows a diff in a tab page of its own. Each side has a `name`, a `text` and a `syntax`.
function M.side_by_side(request, before, after)
  local left, right = scratch_buffer(), scratch_buffer()
  fill(left, before.name, before)
  fill(right, after.name, after)
  vim.cmd("tab sbuffer " .. left .. " | diffthis | rightbelow vertical sbuffer " .. right .. " | diffthis")
  for _, buffer in ipairs({ left, right }) do
    vim.b[buffer].tileglass_request = request
    vim.keymap.set("n", "q", "<Cmd>tabclose<CR>", { buffer = buffer, desc = "Close the diff" })
  end
end

function M.diff(wanted)
  server.ask("tileglass/ir", wanted, function(after)
    local request = vim.tbl_extend("force", after.selection, { uri = wanted.uri })
    server.ask("tileglass/ir", vim.tbl_extend("force", request, { previous = true }), function(before)
      before.name, after.name = name_of(before) .. " (previous build)", name_of(after) .. " (this build)"
      M.side_by_side(request, before, after)
    end)
  end)
end

return M

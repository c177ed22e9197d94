--- A kernel's report in a split: a table of its builds, and the details of the row that has the cursor.
local server = require("tileglass.server")

local M = {}

local STATE_GROUPS = { error = "DiagnosticError", warning = "DiagnosticWarn", waiting = "Comment" }
local marks = vim.api.nvim_create_namespace("tileglass.report")

--- The one open report: its `request`, the server's `answer`, its `buffer`, its `sort` and its `selected` row.
--- Drawing adds what each line stands for: `rows` and `source_lines`, and where each column `ends`.
local view

local function open_view()
  return view and vim.api.nvim_buf_is_valid(view.buffer) and view
end

local function is_selected(row)
  return vim.deep_equal(row.selection, view.selected)
end

local function comes_before(left, right)
  local a, b = left.cells[view.sort.column].order, right.cells[view.sort.column].order
  -- A row with no such figure comes last, whichever way the rest go.
  if (#a == 0) ~= (#b == 0) then
    return #b == 0
  end
  for at = 1, math.min(#a, #b) do
    if a[at] ~= b[at] then
      return (a[at] < b[at]) == view.sort.is_rising
    end
  end
  return left.position < right.position
end

local function sorted_rows()
  local rows = {}
  for position, row in ipairs(view.answer.rows) do
    row.position, rows[position] = position, row
  end
  if view.sort then
    table.sort(rows, comes_before)
  end
  return rows
end

--- Lines of cells in columns, the first to the left and the rest to the right; and where each column ends.
local function aligned(cells)
  local widths, ends, lines = {}, {}, {}
  for column = 1, #cells[1] do
    for _, row in ipairs(cells) do
      widths[column] = math.max(widths[column] or 0, vim.fn.strdisplaywidth(row[column]))
    end
    ends[column] = (ends[column - 1] or -2) + 2 + widths[column]
  end
  for number, row in ipairs(cells) do
    local padded = {}
    for column, text in ipairs(row) do
      local padding = (" "):rep(widths[column] - vim.fn.strdisplaywidth(text))
      padded[column] = column == 1 and text .. padding or padding .. text
    end
    lines[number] = table.concat(padded, "  "):gsub("%s+$", "")
  end
  return lines, ends
end

local function add_table(add)
  local rows, cells = sorted_rows(), { vim.list_slice(view.answer.columns) }
  if view.sort then
    cells[1][view.sort.column] = cells[1][view.sort.column] .. (view.sort.is_rising and "▴" or "▾")
  end
  for _, row in ipairs(rows) do
    table.insert(cells, vim.tbl_map(function(cell)
      return cell.text
    end, row.cells))
  end
  local lines
  lines, view.ends = aligned(cells)
  add(lines[1], "Title")
  for number, row in ipairs(rows) do
    view.rows[add(lines[number + 1], STATE_GROUPS[row.state], is_selected(row))] = row
  end
end

local function add_details(add, row)
  local function add_at(line, text)
    local has_line = type(line) == "number"
    view.source_lines[add(("%-9s %s"):format(has_line and "line " .. line + 1 or "", text))] = has_line and line or nil
  end
  add("")
  add(row.title, "Title")
  if type(row.reason) == "string" then
    add(row.reason, "DiagnosticError")
  end
  for _, finding in ipairs(row.findings) do
    add_at(finding.line, finding.text)
  end
  if row.shared[1] then
    add("")
    add("Shared memory", "Title")
  end
  for _, part in ipairs(row.shared) do
    add_at(part.line, (" "):rep(10 - vim.fn.strdisplaywidth(part.size)) .. part.size .. "  " .. part.text)
  end
end

local function draw()
  local answer, lines, highlights = view.answer, {}, {}
  local function add(text, group, is_marked)
    table.insert(lines, (text:gsub("[`\n]", { ["`"] = "", ["\n"] = " " })))
    highlights[#lines] = { hl_group = group, line_hl_group = is_marked and "TileglassMatch" or nil }
    return #lines
  end
  view.rows, view.source_lines = {}, {}
  local selected = vim.iter(answer.rows):find(is_selected) or answer.rows[answer.shown + 1]
  view.selected = selected and selected.selection
  add(answer.name, "Title")
  for _, note in ipairs(answer.notes) do
    add(note, "Comment")
  end
  local toggle = answer.builds_all and "  a: build only what is needed" or "  a: build all configurations"
  add("<CR>: open  s: sort" .. (answer.configurations > 1 and toggle or "") .. "  q: close", "Comment")
  add("")
  if selected then
    add_table(add)
    add_details(add, selected)
  end
  vim.bo[view.buffer].modifiable = true
  vim.api.nvim_buf_set_lines(view.buffer, 0, -1, false, lines)
  vim.bo[view.buffer].modifiable = false
  vim.api.nvim_buf_clear_namespace(view.buffer, marks, 0, -1)
  for number, style in ipairs(highlights) do
    style.end_col = #lines[number]
    vim.api.nvim_buf_set_extmark(view.buffer, marks, number - 1, 0, style)
  end
end

local function follow_cursor()
  local row = view.rows[vim.fn.line(".")]
  if row and not is_selected(row) then
    view.selected = row.selection
    draw()
  end
end

local function open_at_cursor()
  follow_cursor()
  local line = view.source_lines[vim.fn.line(".")]
  local window = vim.fn.win_findbuf(vim.uri_to_bufnr(view.request.uri))[1]
  if line and window then
    vim.api.nvim_set_current_win(window)
    vim.cmd(("normal! %dG^"):format(line + 1))
  elseif not line then
    require("tileglass.ir").show(M.in_view())
  end
end

local function sort_at_cursor()
  local column = #view.ends
  while column > 1 and vim.fn.virtcol(".") <= view.ends[column - 1] do
    column = column - 1
  end
  view.sort = { column = column, is_rising = not (view.sort and view.sort.column == column and view.sort.is_rising) }
  draw()
end

local function open_split()
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_name(buffer, "tileglass://report")
  vim.bo[buffer].bufhidden, vim.bo[buffer].filetype = "wipe", "tileglass-report"
  -- Above the IR if that is open, since three columns would leave none wide enough for the table.
  local ir_window = require("tileglass.ir").window()
  local window = vim.api.nvim_open_win(buffer, true, { split = ir_window and "above" or "right", win = ir_window })
  for option, value in pairs({ wrap = true, linebreak = true, number = false, relativenumber = false, signcolumn = "no" }) do
    vim.wo[window][0][option] = value
  end
  local function map(key, action, description)
    vim.keymap.set("n", key, action, { buffer = buffer, desc = description })
  end
  map("<CR>", open_at_cursor, "Show this build's IR, or go to this line")
  map("s", sort_at_cursor, "Sort by this column")
  map("q", "<Cmd>close<CR>", "Close the report")
  map("a", function()
    M.show(vim.tbl_extend("force", view.request, { build_all = not view.answer.builds_all }))
  end, "Build all configurations, or stop doing so")
  vim.api.nvim_create_autocmd("CursorMoved", { buffer = buffer, callback = follow_cursor })
  return buffer
end

--- The selected row, if the cursor is in the report.
function M.in_view()
  if open_view() and vim.api.nvim_get_current_buf() == view.buffer then
    return vim.tbl_extend("force", view.selected or {}, view.request)
  end
end

function M.show(wanted)
  server.ask("tileglass/report", wanted, function(answer)
    local request = { uri = wanted.uri, kernel = answer.kernel }
    if not (open_view() and vim.deep_equal(request, view.request)) then
      view = { buffer = open_view() and view.buffer or open_split(), request = request }
    end
    view.answer = answer
    draw()
  end)
end

M.refresh = server.refresher("tileglass/report", open_view, draw, function(problem)
  return { notes = { "There is no report: " .. problem .. "." }, rows = {} }
end)

return M

--- Talks to the running server.
local M = {}

local PAUSE_MS = 200

function M.say(message)
  vim.notify("tileglass: " .. message, vim.log.levels.WARN)
end

--- The client, or nil once the user has been told that there is none.
function M.client()
  local client = vim.lsp.get_clients({ name = "tileglass" })[1]
  if not client then
    M.say("the server is not running; see :checkhealth tileglass")
  end
  return client
end

--- Calls `on_answer` unless the server refuses, which goes to `on_problem` or to the user.
function M.ask(method, params, on_answer, on_problem)
  local client = M.client()
  if client then
    client:request(method, params, function(err, answer)
      local problem = err and err.message or answer.problem
      if problem then
        (on_problem or M.say)(problem)
      else
        on_answer(answer, client)
      end
    end)
  end
end

--- Makes the function that asks again for a view, once the changes to its file pause.
--- `open_view` gives the view, if any, with its `request` and its `answer`. `draw` shows a new answer, and
--- `refused` gives the fields that change in the old one if the server has a problem.
function M.refresher(method, open_view, draw, refused)
  local timer = assert(vim.uv.new_timer())
  return function(uri)
    local view = open_view()
    if not view or view.request.uri ~= uri then
      return
    end
    local function update(answer)
      if open_view() == view then
        view.answer = answer
        draw()
      end
    end
    local function ask()
      M.ask(method, view.request, update, function(problem)
        update(vim.tbl_extend("force", view.answer, refused(problem)))
      end)
    end
    timer:start(PAUSE_MS, 0, vim.schedule_wrap(ask))
  end
end

function M.cursor()
  return { uri = vim.uri_from_bufnr(0), line = vim.fn.line(".") - 1 }
end

function M.restart()
  local old = vim.lsp.get_clients({ name = "tileglass" })[1]
  if not old then
    vim.lsp.enable("tileglass")
    return
  end
  local buffers = vim.tbl_keys(old.attached_buffers)
  old:stop()
  if not vim.wait(3000, function()
    return vim.lsp.get_client_by_id(old.id) == nil
  end) then
    old:stop(true)
  end
  for _, buffer in ipairs(buffers) do
    vim.b[buffer].tileglass_kernels = nil
    vim.lsp.start(old.config, { bufnr = buffer })
  end
end

return M

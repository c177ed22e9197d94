local M = {}

--- The status of the kernel at the cursor, or "", for a statusline.
function M.status()
  local line, title = vim.fn.line(".") - 1, ""
  for _, kernel in ipairs(vim.b.tileglass_kernels or {}) do
    if title == "" and kernel.line <= line and line < kernel.line + kernel.lines then
      title = kernel.title
    end
  end
  return title
end

return M
